export const KIB = 2 ** 10
export const MIB = 2 ** 20

/** Nearly every object of a real cluster is lighter. The few that are not get allowances of their own. */
export const HEAVY_BYTES = 32 * KIB

/** What V8 needs for an object or a string that is empty, and for each entry of an object. */
const [HEADER, ENTRY] = [32, 16]

/**
 * About how many bytes of memory a value takes. An instance of a class counts as empty, since it is shared as a rule.
 *
 * @param seen needed for a value that may contain itself
 */
export function weightOf(value: unknown, seen?: Set<object>): number {
  if (typeof value === 'string') return HEADER + value.length
  if (typeof value !== 'object' || value === null || seen?.has(value)) return 0
  seen?.add(value)
  if (ArrayBuffer.isView(value)) return value.byteLength
  let weight = HEADER
  if (Array.isArray(value) || value instanceof Map || value instanceof Set) {
    for (const item of value) weight += ENTRY + weightOf(item, seen)
  } else if (value.constructor === Object || typeof value.constructor !== 'function') {
    // Keys are mostly shared between objects, but a user can make up a megabyte of them.
    for (const key in value) {
      const item = (value as Record<string, unknown>)[key]
      weight += ENTRY + key.length + (key.startsWith('f:') ? weightOfFields(item, seen) : weightOf(item, seen))
    }
  }
  return weight
}

const fieldWeights = new WeakMap<object, number>()

/** The parts of a field set come again with every version of an object. Each counts in full, since it may be the only one. */
function weightOfFields(fields: unknown, seen?: Set<object>): number {
  if (typeof fields !== 'object' || fields === null || !Object.isFrozen(fields) || seen) return weightOf(fields, seen)
  const weight = fieldWeights.get(fields) ?? weightOf(fields, new Set())
  fieldWeights.set(fields, weight)
  return weight
}
