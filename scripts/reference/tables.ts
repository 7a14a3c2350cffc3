/** Lays a schema out as tables. A small object stays in its parent's table, and a large one gets its own. */

import type { OpenApiSchema } from '../../src/runtime/api/openapi-schema.ts'
import { defaultOf, layersOf, notesOf, typeOf } from './field.ts'
import { anchorOf, code, table } from './markdown.ts'

/** With more, the paths in the first column would push the descriptions off the screen. */
const MAX_INLINE_FIELDS = 8
/** With fewer, repeating the fields is shorter than looking them up. */
const MIN_SHARED_FIELDS = 3

interface Section {
  path: string
  schema: OpenApiSchema
}

/** @param roots the schemas by their headings, which start each path */
export function fieldTables(roots: Record<string, OpenApiSchema>): string[] {
  /** A link to where each set of fields was first listed. */
  const listed = new Map<string, string>()

  function section({ path, schema }: Section, level: string): string[] {
    const below: Section[] = []
    const rows = rowsOf(schema, '', path, below)
    const notes = level === '##' ? notesOf(schema).join(' ') : ''
    return [
      `${level} ${code(path)}`,
      ...(notes ? [notes] : []),
      rows.length > 0 ? table(['Field', 'Type', 'Default', 'Description'], rows) : 'It has no fields.',
      ...below.flatMap((next) => section(next, '###')),
    ]
  }

  function rowsOf(parent: OpenApiSchema, prefix: string, heading: string, below: Section[]): string[][] {
    return Object.entries(parent.properties ?? {}).flatMap(([name, field]) => {
      const isRequired = Array.isArray(parent.required) && parent.required.includes(name)
      const row = (type: string, ...more: string[]): string[] => [
        code(prefix + name),
        type,
        defaultOf(field, isRequired),
        [...notesOf(field), ...more].join(' '),
      ]
      const object = objectIn(field)
      const size = countFields(object)
      const identity = JSON.stringify([object.properties, object.required])
      const earlier = listed.get(identity)
      if (earlier) return [row(typeOf(field), `Has the fields of ${earlier}.`)]

      const inner = prefix + name + stepsInto(field)
      const path = `${heading}.${inner}`
      const anchor = anchorOf(size > MAX_INLINE_FIELDS ? path : heading)
      if (size >= MIN_SHARED_FIELDS) listed.set(identity, `[${code(path)}](#${anchor})`)
      if (size <= MAX_INLINE_FIELDS) return [row(typeOf(field)), ...rowsOf(object, `${inner}.`, heading, below)]
      below.push({ path, schema: object })
      return [row(`[${typeOf(field)}](#${anchor})`)]
    })
  }

  return Object.entries(roots).flatMap(([path, schema]) => section({ path, schema }, '##'))
}

function objectIn(field: OpenApiSchema): OpenApiSchema {
  return layersOf(field).at(-1) ?? field
}

function stepsInto(field: OpenApiSchema): string {
  return layersOf(field)
    .map(({ items, additionalProperties }) => (items ? '[]' : additionalProperties ? '.*' : ''))
    .join('')
}

function countFields({ properties = {} }: OpenApiSchema): number {
  return Object.values(properties).reduce((sum, field) => sum + 1 + countFields(objectIn(field)), 0)
}
