import { distance as editDistance } from 'fastest-levenshtein'
import { isRecord, type Path } from './json.ts'
import { parseQuantity } from './quantity.ts'
import generated from './shapes.generated.json' with { type: 'json' }

/**
 * The fields of the Kubernetes types that custom resources embed, by type and name. A field's type is a scalar's name
 * or another shape's, after `[]` for a list or `{}` for a map, and before `!` if the field is required.
 */
export type Shapes = Record<string, Record<string, string>>

/** It is the process's own and not a client's, since kinds are defined, and parsed, with no cluster at hand. */
const SHAPES: Shapes = { ...generated }

export const SHAPE_NAMES = Object.keys(generated)

/** Of the Kubernetes 1.x that the table was generated from. */
export const TABLE_MINOR_VERSION = 34

/** Adds types and fields. What is known already stays as it is, so nothing that was valid becomes invalid. */
export function addShapes(shapes: Shapes): void {
  for (const [name, fields] of Object.entries(shapes)) {
    const optional = Object.entries(fields).map(([field, type]) => [field, type.replace(/!$/, '')])
    SHAPES[name] = name in SHAPES ? { ...Object.fromEntries(optional), ...SHAPES[name] } : fields
  }
}

export type ShapeName = keyof typeof generated

export interface ShapeProblem {
  path: Path
  message: string
}

const isText = (value: unknown): value is string => typeof value === 'string'

const SCALARS: Record<string, { expected: string; accepts(value: unknown): boolean }> = {
  string: { expected: 'text', accepts: isText },
  integer: { expected: 'a whole number', accepts: Number.isInteger },
  number: { expected: 'a number', accepts: (value) => typeof value === 'number' },
  boolean: { expected: 'true or false', accepts: (value) => typeof value === 'boolean' },
  IntOrString: { expected: 'a whole number or text', accepts: (value) => isText(value) || Number.isInteger(value) },
  Quantity: {
    expected: 'a quantity such as 250m or 1.5Gi',
    accepts: (value) => typeof value === 'number' || (isText(value) && parseQuantity(value) !== undefined),
  },
  object: { expected: 'a map', accepts: isRecord },
}

/** Finds misspelt fields, missing ones and values of the wrong type. A null field counts as absent. */
export function* checkShape(type: string, value: unknown, path: Path = []): Generator<ShapeProblem> {
  const scalar = SCALARS[type]
  if (scalar) {
    if (!scalar.accepts(value)) yield { path, message: wrongType(scalar.expected, value) }
  } else if (type.startsWith('[]')) {
    if (!Array.isArray(value)) return yield { path, message: wrongType('a list', value) }
    for (const [index, item] of value.entries()) yield* checkShape(type.slice(2), item, [...path, index])
  } else if (isRecord(value)) {
    yield* checkFields(type, value, path)
  } else {
    yield { path, message: wrongType('a map', value) }
  }
}

function* checkFields(type: string, value: Record<string, unknown>, path: Path): Generator<ShapeProblem> {
  const fields = SHAPES[type] ?? {}
  for (const [name, item] of Object.entries(value)) {
    const field = Object.hasOwn(fields, name) ? fields[name] : undefined
    const itemType = type.startsWith('{}') ? type.slice(2) : field?.replace(/!$/, '')
    if (!itemType) yield { path: [...path, name], message: unknownField(name, Object.keys(fields)) }
    else if (item !== null) yield* checkShape(itemType, item, [...path, name])
  }
  for (const name of Object.keys(fields)) {
    if (fields[name]?.endsWith('!') && value[name] == null) yield { path: [...path, name], message: 'is required' }
  }
}

/**
 * The message for a value of the wrong type.
 *
 * @example wrongType('a map', []) // 'must be a map, not a list'
 */
export function wrongType(expected: string, value: unknown): string {
  const hint = expected === 'text' && ['number', 'boolean'].includes(typeof value) ? ': put it in quotes' : ''
  // Text is never echoed, since it may be a password.
  const found = Array.isArray(value) ? 'a list' : isRecord(value) ? 'a map' : isText(value) ? undefined : String(value)
  return `must be ${expected}${found ? `, not ${found}` : ''}${hint}`
}

/**
 * The message for a field that is not known, with the nearest one that is.
 *
 * @example unknownField('replcas', ['replicas']) // 'unknown field. Did you mean "replicas"?'
 */
export function unknownField(name: string, known: string[]): string {
  const [best] = known
    .map((candidate) => ({
      candidate,
      distance: editDistance(name.slice(0, 64).toLowerCase(), candidate.toLowerCase()),
    }))
    .filter(({ distance }) => distance <= Math.min(2, name.length / 2))
    .sort((a, b) => a.distance - b.distance)
  return best ? `unknown field. Did you mean "${best.candidate}"?` : 'unknown field'
}
