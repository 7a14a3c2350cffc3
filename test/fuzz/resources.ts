/** Makes resources from each kind's own schema: a sample that works, with some fields replaced by generated ones. */
import { isRecord } from '../../src/kube/json.ts'
import { diceFor } from '../faults/dice.ts'
import { BASES } from './samples.ts'
import { expanded, schemaOfField, specSchemaOf } from './schemas.ts'

const TEXTS = [
  ...['', ' ', 'a', 'bucket', 'shop', 'A_b.c', '-', '.', '..', '/', '*', '0', '-1', '1e999', '5m', '0s', '1Gi', 'true'],
  ...[
    '__proto__',
    'constructor',
    'toString',
    '${X}',
    '$&',
    '%',
    '{{',
    '{}',
    '[]',
    'null',
    '(',
    '[',
    '\\',
    '"',
    'a\nb',
    '\0',
  ],
  ...['\ud800', '😀', 'http://a.test', 'http://[', 'a.test:99999', '2024-05-01', '9999-99-99', 'otlp', 'prometheus'],
]
const NUMBERS = [0, 1, 2, 3, -1, 80, 65_536, 2 ** 31 - 1, -(2 ** 31)]
const LONG_LIST = 3000
const LONG_TEXT = 200_000
/** Further down, a map has only the fields that it must. */
const MAX_LEVELS = 5

export function generateResource(seed, index) {
  const dice = diceFor(seed, 'fuzz', index)
  const base = pick(dice, BASES)
  const schema = specSchemaOf(base)
  const scene = { dice, mayBeHuge: dice.chance(0.03) }
  let { spec } = base
  for (let changes = 1 + dice.below(3); changes > 0; changes--) spec = changed(spec, schema, scene)
  return { ...base, spec }
}

const pick = (dice, items) => items[dice.below(items.length)]

/** Goes some way into the value, and generates what is there. */
function changed(value, schema, scene) {
  const { dice } = scene
  if (Array.isArray(value) && value.length > 0 && dice.chance(0.7)) {
    const index = dice.below(value.length)
    return value.with(index, changed(value[index], schema.items ?? {}, scene))
  }
  if (!isRecord(value) || dice.chance(0.05)) return generate(schema, scene, 0)
  const name = pick(dice, [
    ...Object.keys(schema.properties ?? {}),
    ...Object.keys(value),
    ...(schema.properties ? [] : ['a']),
  ])
  return { ...value, [name]: changed(value[name], schemaOfField(schema, name), scene) }
}

function generate(given, scene, level) {
  const { dice } = scene
  // A value of any type makes the resource nearly valid.
  const schema = dice.chance(0.01) ? {} : expanded(given)
  if (schema.enum) return pick(dice, schema.enum)
  const below = (inner = {}) => generate(inner, scene, level + 1)
  const count = () => (takeHuge(scene) ? LONG_LIST : level < MAX_LEVELS ? dice.below(3) : 0)
  switch (schema.type ?? pick(dice, ['string', 'string', 'integer', 'boolean', 'array', 'object', 'null'])) {
    case 'string':
      return takeHuge(scene) ? (pick(dice, TEXTS) || 'a').repeat(LONG_TEXT).slice(0, LONG_TEXT) : pick(dice, TEXTS)
    case 'integer':
    case 'number':
      return pick(dice, NUMBERS)
    case 'boolean':
      return dice.chance(0.5)
    case 'array':
      return Array.from({ length: count() }, () => below(schema.items))
    case 'object': {
      if (!schema.properties && !schema.additionalProperties && takeHuge(scene))
        return nested(pick(dice, [150, 195, 250]))
      const { properties, required = [] } = schema
      const names = properties
        ? Object.keys(properties).filter((name) => required.includes(name) || (level < MAX_LEVELS && dice.chance(0.2)))
        : Array.from({ length: count() }, (_, index) => (index < 3 ? pick(dice, TEXTS) : `key${index}`))
      return Object.fromEntries(names.map((name) => [name, below(properties?.[name] ?? schema.additionalProperties)]))
    }
    default:
      return null
  }
}

/** A resource has one extreme value at most, and so stays within what the API server would store. */
function takeHuge(scene) {
  const isHuge = scene.mayBeHuge && scene.dice.chance(0.5)
  if (isHuge) scene.mayBeHuge = false
  return isHuge
}

const nested = (levels) => Array.from({ length: levels }).reduce((inner) => ({ a: inner }), {})
