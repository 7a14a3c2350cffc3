import { expect, it } from 'vitest'
import * as z from 'zod'
import { defineController, hasWebhooks } from '../controller/controller.ts'
import { freeform, object } from './fields.ts'
import { defineKind } from './kind.ts'
import { openApiOf } from './openapi.ts'

const kindWith = (field) =>
  defineKind({
    apiVersion: 'example.com/v1',
    kind: 'Box',
    plural: 'boxes',
    description: '',
    spec: object({ lid: object({ field }) }),
    status: {},
  })

const tree = object({
  get branch() {
    return tree.optional()
  },
})

it.each([
  ['z.date', z.date()],
  ['z.unknown', z.array(z.unknown()).optional()],
  ['z.tuple', z.tuple([z.string(), z.boolean()])],
  ['z.union', z.union([object({ a: z.string() }), object({ b: z.string() })])],
  [
    'z.union',
    z.discriminatedUnion('k', [
      object({ k: z.literal('a'), v: z.string() }),
      object({ k: z.literal('b'), v: z.boolean() }),
    ]),
  ],
  ['recursive', tree],
])('refuses a %s that no CRD can describe, by its field', (what, field) => {
  expect(() => kindWith(field)).toThrow(new RegExp(`^Box.spec.lid.field\\S*: a CRD cannot describe .*${what}`))
})

it.each([
  [z.union([z.literal('a'), z.enum(['b', 'c'])]), { type: 'string', enum: ['a', 'b', 'c'] }],
  [z.union([z.int(), z.string()]), { 'x-kubernetes-int-or-string': true }],
  [z.tuple([z.string(), z.string()]), { type: 'array', items: { type: 'string' }, minItems: 2, maxItems: 2 }],
])('gives a choice one shape (%#)', (field, expected) => {
  expect(openApiOf(kindWith(field).spec).properties.lid.properties.field).toEqual(expected)
})

it("escapes a union's field names for CEL, and keeps one option's default from the others", () => {
  const options = [object({ in: z.literal('a'), 'max-age': z.string().default('1h') }), object({ in: z.literal('b') })]
  const schema = openApiOf(z.discriminatedUnion('in', options))
  expect(schema.properties['max-age']).toEqual({ type: 'string' })
  expect(schema['x-kubernetes-validations']).toEqual([
    { rule: '!(self.__in__ in ["b"]) || !has(self.max__dash__age)', message: 'max-age has no place where in is b' },
  ])
})

it('gives a kind webhooks only if there is more to check than its CRD does', () => {
  const needs = (field, hooks) => hasWebhooks(defineController({ for: kindWith(field), ...hooks }))
  expect(needs(z.string().min(1).default('a'))).toBe(false)
  expect([needs(z.string().refine(Boolean)), needs(freeform), needs(z.string(), { validate() {} })]).toEqual([
    true,
    true,
    true,
  ])
})
