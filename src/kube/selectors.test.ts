import fc from 'fast-check'
import { expect, it } from 'vitest'
import { parseSelector } from './selector-text.ts'
import { formatSelector, matchesSelector } from './selectors.ts'

it.each([
  ['In', 'tier in (a,b)', [true, false, false]],
  ['NotIn', 'tier notin (a,b)', [false, true, true]],
  ['Exists', 'tier', [true, true, false]],
  ['DoesNotExist', '!tier', [false, false, true]],
])('%s', (operator, text, matches) => {
  const selector = { matchExpressions: [{ key: 'tier', operator, values: ['a', 'b'] }] }
  expect(formatSelector(selector)).toBe(text)
  expect([{ tier: 'a' }, { tier: 'c' }, {}].map((labels) => matchesSelector(selector, labels))).toEqual(matches)
})

it('needs every label, and matches everything when empty', () => {
  expect(matchesSelector({ matchLabels: { a: '1', b: '2' } }, { a: '1' })).toBe(false)
  expect(matchesSelector({}, undefined)).toBe(true)
})

it('refuses an unknown operator', () => {
  expect(() => formatSelector({ matchExpressions: [{ key: 'a', operator: 'in' }] })).toThrow(
    '"in" is not a selector operator',
  )
})

it('matches the same labels after it has been written as text and read again', () => {
  const [key, value] = [fc.constantFrom('a', 'b.test/c', 'constructor'), fc.constantFrom('', 'x', 'y')]
  const labels = fc.dictionary(key, value)
  const operator = fc.constantFrom('In', 'NotIn', 'Exists', 'DoesNotExist')
  const matchExpressions = fc.array(fc.record({ key, operator, values: fc.array(value, { minLength: 1 }) }), {
    minLength: 1,
    maxLength: 2,
  })
  fc.assert(
    fc.property(fc.record({ matchLabels: labels, matchExpressions }), labels, (selector, given) => {
      expect(matchesSelector(parseSelector(formatSelector(selector)), given)).toBe(matchesSelector(selector, given))
    }),
  )
})
