/** For conversions that lose nothing: set aside what an older version has no field for, and put it back on return. */

import type * as z from 'zod'
import { isRecord } from '../../kube/json.ts'
import { openApiOf } from './openapi.ts'
import type { OpenApiSchema } from './openapi-schema.ts'

type Fields = Record<string, unknown>

/**
 * Separates the fields that `schema` describes from those that the API server would drop. It looks into maps, not lists.
 *
 * @example const { known, unknown } = splitFields(object({ to: z.string() }), { to: 'you', tone: 'warm' })
 */
export function splitFields(schema: z.ZodType, value: Fields): { known: Fields; unknown?: Fields } {
  return split(openApiOf(schema), value)
}

function split(schema: OpenApiSchema, value: Fields): { known: Fields; unknown?: Fields } {
  const known: Fields = {}
  const unknown: Fields = {}
  for (const [name, item] of Object.entries(value)) {
    const field = schema.properties?.[name]
    if (!field) {
      unknown[name] = item
    } else if (field.properties && isRecord(item)) {
      const parts = split(field, item)
      known[name] = parts.known
      if (parts.unknown) unknown[name] = parts.unknown
    } else if (item !== undefined) {
      known[name] = item
    }
  }
  return { known, unknown: Object.keys(unknown).length > 0 ? unknown : undefined }
}

/**
 * Puts set-aside fields back. Where both sides have a value, `fields` wins, since it may have been edited. A null
 * says that there was no such field, and removes the empty map that stood in for it.
 *
 * @example mergeFields({ to: 'you' }, { tone: 'warm' }) // { to: 'you', tone: 'warm' }
 */
export function mergeFields(fields: Fields, setAside: Fields | undefined): Fields {
  const merged = new Map(Object.entries(fields))
  for (const [name, item] of Object.entries(setAside ?? {})) {
    const present = merged.get(name)
    if (item === null && JSON.stringify(present) === '{}') merged.delete(name)
    else if (isRecord(present) && isRecord(item)) merged.set(name, mergeFields(present, item))
    else if (present === undefined) merged.set(name, item)
  }
  return Object.fromEntries(merged)
}
