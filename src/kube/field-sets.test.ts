import fc from 'fast-check'
import { expect, it } from 'vitest'
import { parseAnswer } from './field-sets.ts'
import { MAX_DEPTH, pathPastLimit } from './nesting.ts'

const step = fc.oneof(
  fc.string({ unit: fc.constantFrom(...'{}[],:"\\ä.') }).map((text) => `f:${text}`),
  fc.constantFrom('.', 'k:{"name":"a}"}', 'fieldsV1'),
)
const { fields } = fc.letrec((tie) => ({
  fields: fc.oneof({ maxDepth: 3 }, fc.constant({}), fc.dictionary(step, tie('fields'), { maxKeys: 3 })),
}))
const entry = fc.record(
  { manager: fc.string(), fieldsV1: fields, subresource: fc.constant('status') },
  { requiredKeys: [] },
)
const usersData = fc.dictionary(
  fc.constantFrom('fieldsV1', 'a"fieldsV1', 'items', 'object'),
  fc.jsonValue({ maxDepth: 2 }),
)
const object = fc.record({
  metadata: fc.record({ name: fc.constant('a'), managedFields: fc.array(entry, { maxLength: 3 }) }),
  spec: usersData,
})

it('parses an object, an event and a list as JSON.parse does, whatever their users have put in them', () => {
  const list = fc.record({ metadata: fc.constant({}), items: fc.array(object, { maxLength: 3 }) })
  const texts = fc.oneof(object, fc.record({ object }), list).map((answer) => JSON.stringify(answer))
  fc.assert(
    fc.property(texts, (text) => void expect(JSON.stringify(parseAnswer(text))).toBe(text)),
    { numRuns: 500 },
  )
})

const owned = (fieldsV1) => JSON.stringify({ metadata: { name: 'a', managedFields: [{ fieldsV1 }] } })
const fieldsOf = (text) => parseAnswer(text).metadata.managedFields[0].fieldsV1

it('shares the parts that two objects have in common, and lets nobody change them', () => {
  const [one, other] = ['f:a', 'f:b'].map((label) =>
    fieldsOf(owned({ 'f:metadata': { [label]: {} }, 'f:spec': { 'f:ports': { '.': {} } } })),
  )
  expect(one['f:spec']).toBe(other['f:spec'])
  expect(() => delete one['f:spec']['f:ports']['.']).toThrow(TypeError)
})

it('refuses a text that ends inside a field set, and cuts one that is nested too deeply', () => {
  expect(() => parseAnswer(owned({ 'f:spec': {} }).slice(0, -6))).toThrow(SyntaxError)
  const deep = fieldsOf(owned('DEEP').replace('"DEEP"', `${'{"f:a":'.repeat(10_000)}{}${'}'.repeat(10_000)}`))
  expect([JSON.stringify(deep).length < 3000, pathPastLimit(deep).length]).toEqual([true, MAX_DEPTH])
})
