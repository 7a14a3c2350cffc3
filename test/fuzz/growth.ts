/** Finds the fields whose size costs more than linear time. */
import { isRecord } from '../../src/kube/json.ts'
import { RELATED } from './related.ts'
import { BASES } from './samples.ts'
import { expanded, schemaOfField, specSchemaOf } from './schemas.ts'
import { tryOffline } from './trial.ts'

/** Each is four times the one before. The last is about what the API server stores. */
const SIZES = [20_000, 80_000, 320_000, 1_280_000]
/** For a size four times as large: linear time gives 4, and quadratic time 16. */
const MAX_RATIO = 8
/** Below this at the second size, even quadratic time stays near ten seconds at the last, and is mostly noise. */
const SMALL_MS = 40
const LONG_MS = 1000

/** Runs of what parsers and regular expressions dwell on. */
const RUNS = ['1', 'a', ' ', 'a.', 'a-', '/', '\n', '${', '{{', '(', '[', '"', '\\', '1s', 'a=b,', ':', '$']

/** Embedded types with many lists, into which no operator looks. */
const PASSED_ON = [
  'Affinity',
  'PodAntiAffinity',
  'Volume',
  'Lifecycle',
  'Probe',
  'SecurityContext',
  'PodSecurityContext',
]
/** Of the texts in an embedded type, the others are only passed on. */
const READ_TEXTS = /^\.(name|image|value|mountPath|host|args)\b/

/** Each has a `name`, and `make(count)`, which gives a resource with that many items or characters in one place. */
export function* growingResources() {
  yield* RELATED
  const seen = new Set()
  for (const base of BASES) {
    const type = `${base.kind}.${base.apiVersion.split('.')[0]}`
    // What is inside an embedded Kubernetes type goes through the same code for all the kinds of one API group.
    const isNew = (place, isEmbedded) => {
      const id = `${isEmbedded ? base.apiVersion.split('/')[0] : type} ${JSON.stringify(place)}`
      return !seen.has(id) && seen.add(id)
    }
    for (const { name, make } of placesIn(base.spec, specSchemaOf(base), { isNew, field: '' }))
      yield { name: `${type} spec${name}`, make: (count) => ({ ...base, spec: make(count) }) }
  }
}

const many = (count, item) => Array.from({ length: count }, (_, index) => item(index))

/** @param at the `field`'s name, and `isNew`, which keeps a type that a kind has in many places from being tried in each */
function* placesIn(given, unexpanded, at) {
  const schema = expanded(unexpanded)
  if (schema.enum || !at.isNew([at.field, given, unexpanded], at.isEmbedded)) return
  const value = given ?? smallest(schema)
  const isEmbedded = at.isEmbedded || schema !== unexpanded
  function* below(step, inner, innerSchema, put) {
    const field = step.startsWith('.') ? step : at.field + step
    for (const { name, make } of placesIn(inner, innerSchema, { ...at, field, isEmbedded }))
      yield { name: step + name, make: (count) => put(make(count)) }
  }
  if (typeof value === 'string' && (!isEmbedded || READ_TEXTS.test(at.field))) {
    yield { name: ' (repeated)', make: (count) => `${(value || 'a').repeat(count)}!` }
    yield { name: ' (mixed)', make: (count) => RUNS.map((run) => run.repeat(count)).join('') }
  }
  if (PASSED_ON.includes(unexpanded.title)) return
  if (Array.isArray(value)) yield* placesInList(value, schema, below)
  if (isRecord(value)) yield* placesInMap(value, schema, below)
}

function* placesInList(list, { items = {} }, below) {
  const item = list[0] ?? smallest(items)
  yield { name: ' (distinct)', make: (count) => many(count, (index) => numbered(item, index)) }
  yield { name: ' (alike)', make: (count) => many(count, () => item) }
  yield* below('[0]', list[0], items, (grown) => [grown, ...list.slice(1)])
}

function* placesInMap(map, schema, below) {
  const names = new Set([...Object.keys(schema.properties ?? {}), ...Object.keys(map)])
  if (!schema.properties) {
    const [[key, item] = ['a', smallest(schema.additionalProperties ?? { type: 'string' })]] = Object.entries(map)
    const entries = (count) => many(count, (index) => [`${key}${index}`, item])
    yield { name: ' (keys)', make: (count) => ({ ...map, ...Object.fromEntries(entries(count)) }) }
    if (schema.additionalProperties) names.add(key)
  }
  for (const name of names)
    yield* below(`.${name}`, map[name], schemaOfField(schema, name), (grown) => ({ ...map, [name]: grown }))
}

/** Has the fields that it must, and a name if it may. */
function smallest(unexpanded) {
  const { type, enum: choices, pattern = '', properties = {}, required = [], items } = expanded(unexpanded)
  if (choices) return choices[0]
  if (type === 'string')
    return ['a', '1s', '1', '2024-05-01', 'http://a.test'].find((text) => text.match(pattern)) ?? 'a'
  if (type === 'array') return [smallest(items ?? {})]
  const fields = Object.entries(properties).filter(([name]) => required.includes(name) || name === 'name')
  const scalar = { integer: 1, number: 1, boolean: true }[type]
  return scalar ?? Object.fromEntries(fields.map(([name, field]) => [name, smallest(field)]))
}

const IDENTIFIES = /name|id$|key|path|port|alert|record|title/i

function numbered(value, index, field = 'name') {
  if (Array.isArray(value)) return value.map((item) => numbered(item, index, field))
  if (isRecord(value))
    return Object.fromEntries(Object.entries(value).map(([name, inner]) => [name, numbered(inner, index, name)]))
  if (!IDENTIFIES.test(field) || typeof value === 'boolean') return value
  return value + index
}

/**
 * Tries ever larger sizes, for as long as the time could still be a concern. Resolves to the `fault` if there is one, and to the
 * `bytes` and `ms` of the last trial.
 */
export async function tryGrowing({ make }) {
  const bytesOf = (count) => JSON.stringify(make(count)).length
  const bytesEach = (bytesOf(200) - bytesOf(100)) / 100
  let last
  for (const bytes of SIZES) {
    const resource = make(Math.ceil(bytes / bytesEach))
    let trial = await timed(resource)
    const isSteep = () => last && trial.ms > MAX_RATIO * last.ms && trial.ms > LONG_MS
    // A collection of garbage, or a busy machine, may have slowed one trial.
    if (isSteep()) trial = await timed(resource)
    if (isSteep()) trial.fault ??= new Error(`a quarter of the size took ${last.ms} ms`)
    const isFlat =
      last && (trial.ms < SMALL_MS || (trial.ms < 5 * last.ms && (trial.ms < LONG_MS / 2 || bytes > SIZES[1])))
    last = { ...trial, bytes }
    if (trial.fault || isFlat) break
  }
  return last
}

/** In CPU time, which other work on the machine changes little. */
async function timed(resource) {
  const before = process.cpuUsage()
  const result = await tryOffline(resource)
  const { user, system } = process.cpuUsage(before)
  return { ...result, ms: Math.ceil((user + system) / 1000) }
}
