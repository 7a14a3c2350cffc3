/** What the reference says of one field. */

import { DURATION_PATTERN } from '../../src/kube/duration.ts'
import type { Rule } from '../../src/runtime/api/fields.ts'
import type { OpenApiSchema } from '../../src/runtime/api/openapi-schema.ts'
import { code, text } from './markdown.ts'

const BOUNDS: Record<string, string> = {
  minimum: 'At least N.',
  maximum: 'At most N.',
  minItems: 'Items: at least N.',
  maxItems: 'Items: at most N.',
  minLength: 'Length: at least N.',
  maxLength: 'Length: at most N.',
}

/** A field and, if it is a list or a map, its items, and theirs. */
export function layersOf(schema: OpenApiSchema): OpenApiSchema[] {
  const inner = schema.items ?? schema.additionalProperties
  return inner ? [schema, ...layersOf(inner)] : [schema]
}

export function typeOf(schema: OpenApiSchema): string {
  if (schema.items) return `list of ${typeOf(schema.items)}`
  if (schema.additionalProperties) return `map of ${typeOf(schema.additionalProperties)}`
  if (typeof schema.title === 'string') return text(schema.title)
  if (schema['x-kubernetes-int-or-string']) return 'integer or string'
  if (schema.pattern === DURATION_PATTERN.source) return 'duration'
  if (schema.format === 'date-time') return 'time'
  if (schema.type === 'object' && !schema.properties) return 'any object'
  return String(schema.type ?? 'any')
}

export function defaultOf(schema: OpenApiSchema, isRequired: boolean): string {
  if (schema.default !== undefined) return literal(schema.default)
  return isRequired ? '**required**' : ''
}

/** Its description, then its choices, bounds and rules. */
export function notesOf(schema: OpenApiSchema): string[] {
  return layersOf(schema).flatMap((layer) => {
    const { description, enum: choices, pattern } = layer
    const rules = (layer['x-kubernetes-validations'] ?? []) as Rule[]
    return [
      ...(typeof description === 'string' ? [text(description)] : []),
      ...(Array.isArray(choices) ? [`One of ${choices.map(literal).join(', ')}.`] : []),
      ...(typeof pattern === 'string' && pattern !== DURATION_PATTERN.source ? [`Matches ${code(pattern)}.`] : []),
      ...Object.entries(BOUNDS).flatMap(([keyword, sentence]) => {
        if (layer[keyword] === undefined) return []
        return keyword.startsWith('min') && keyword !== 'minimum' && layer[keyword] === 1
          ? 'Not empty.'
          : sentence.replace('N', String(layer[keyword]))
      }),
      ...rules.map(({ message }) => `Rule: ${text(message)}.`),
      ...(layer.properties && layer['x-kubernetes-preserve-unknown-fields'] ? ['Takes other fields too.'] : []),
    ]
  })
}

function literal(value: unknown): string {
  return code(typeof value === 'string' && value.trim() !== '' ? value : JSON.stringify(value))
}
