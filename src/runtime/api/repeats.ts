/**
 * The indexes of the values that equal an earlier one, found in linear time.
 *
 * @example repeatedIndexes(['web', 'db', 'web']).has(2) // true
 */
export function repeatedIndexes(values: readonly unknown[]): Set<number> {
  const [seen, repeated] = [new Set<unknown>(), new Set<number>()]
  for (const [index, value] of values.entries()) {
    if (seen.has(value)) repeated.add(index)
    seen.add(value)
  }
  return repeated
}

/**
 * The values that occur more than once, in the order of their first repetition.
 *
 * @example repeatedValues(['web', 'db', 'web']).has('web') // true
 */
export function repeatedValues<T>(values: readonly T[]): Set<T> {
  const repeated = repeatedIndexes(values)
  return new Set(values.filter((_, index) => repeated.has(index)))
}
