/** TypeScript for a CRD's kind, so that a controller can own, read or be for it. */

import { kindsDefinedBy } from '../kube/definitions.ts'
import { dig } from '../kube/json.ts'
import { type Kind, type KubeObject, versionOf } from '../kube/objects.ts'

/** The part of a structural schema that shapes a type. */
interface Schema {
  type?: string
  description?: string
  enum?: unknown[]
  nullable?: boolean
  required?: string[]
  properties?: Record<string, Schema>
  additionalProperties?: Schema | boolean
  items?: Schema
  'x-kubernetes-int-or-string'?: boolean
  'x-kubernetes-preserve-unknown-fields'?: boolean
}

const SCALARS: Record<string, string> = { string: 'string', integer: 'number', number: 'number', boolean: 'boolean' }

/** A module with a kind and a type for each served version. The stored version has the kind's own name. */
export function moduleFor(crds: KubeObject[]): string {
  const declared = new Set<string>()
  const declarations = crds.flatMap((crd) =>
    kindsDefinedBy(crd).map((kind) => {
      const version = (dig(crd, 'spec', 'versions') as object[]).find((one) => dig(one, 'name') === versionOf(kind))
      const suffix = dig(version, 'storage') ? '' : versionOf(kind).replace(/^./, (first) => first.toUpperCase())
      const name = `${kind.kind}${suffix}`.replaceAll('-', '_')
      if (!/^[a-z]\w*$/i.test(name)) throw new Error(`${JSON.stringify(kind.kind)} is not the name of a kind`)
      if (declared.has(name)) throw new Error(`two kinds would both be named ${name}. Put them in separate modules`)
      declared.add(name)
      return declare(name, kind, dig(version, 'schema', 'openAPIV3Schema') ?? {})
    }),
  )
  // Under one name, since a kind may be called anything.
  return ["import type * as $ from 'keelson/kube'\n", ...declarations].join('\n')
}

function declare(name: string, kind: Kind, schema: Schema): string {
  const { apiVersion: _version, kind: _kind, metadata: _metadata, ...properties } = schema.properties ?? {}
  const content = typeOf({ ...schema, type: 'object', properties }, '')
  const type = `$.Kind<${name}> & $.Named<${JSON.stringify(kind.kind)}>`
  return `${commentOf(schema, '')}export type ${name} = $.KubeObject & ${content}\n\nexport const ${name}: ${type} = ${JSON.stringify(kind, null, 2)}\n`
}

function typeOf(schema: Schema, indent: string): string {
  return bareTypeOf(schema, indent) + (schema.nullable ? ' | null' : '')
}

function bareTypeOf(schema: Schema, indent: string): string {
  if (schema.enum?.length) return schema.enum.map((value) => JSON.stringify(value)).join(' | ')
  if (schema['x-kubernetes-int-or-string']) return 'number | string'
  if (schema.type === 'array') return `(${typeOf(schema.items ?? {}, indent)})[]`
  if (schema.type !== 'object')
    return Object.hasOwn(SCALARS, schema.type ?? '') ? `${SCALARS[schema.type ?? '']}` : 'unknown'
  const { properties = {}, required = [], additionalProperties: others } = schema
  const inner = `${indent}  `
  const members = Object.entries(properties).map(([key, field]) => {
    const name = /^[a-z_]\w*$/i.test(key) ? key : JSON.stringify(key)
    return `${commentOf(field, inner)}${inner}${name}${required.includes(key) ? '' : '?'}: ${typeOf(field, inner)}\n`
  })
  if (others || schema['x-kubernetes-preserve-unknown-fields'] || members.length === 0)
    members.push(`${inner}[key: string]: ${typeof others === 'object' ? typeOf(others, inner) : 'unknown'}\n`)
  return `{\n${members.join('')}${indent}}`
}

function commentOf({ description }: Schema, indent: string): string {
  return description ? `${indent}/** ${description.replace(/\s+/g, ' ').replaceAll('*/', '*\\/').trim()} */\n` : ''
}
