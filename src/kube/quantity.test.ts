import fc from 'fast-check'
import { expect, it } from 'vitest'
import { parseQuantity } from './quantity.ts'

it.each([
  ['1.5Gi', 1536 * 2 ** 20],
  ['250m', 0.25],
  ['1k', 1000],
  ['1E', 1e18],
  ['1E3', 1000],
  ['.5', 0.5],
  [3, 3],
  ['1K', undefined],
  ['1 Gi', undefined],
  ['512MB', undefined],
  ['', undefined],
])('reads %j as %j', (text, value) => {
  expect(parseQuantity(text)).toBe(value)
})

it('gives equal values for equal amounts', () => {
  fc.assert(
    fc.property(fc.nat(1e6), (n) => {
      expect(parseQuantity(`${n * 1000}m`)).toBe(n)
      expect(parseQuantity(`${n}Mi`)).toBe(parseQuantity(`${n * 1024}Ki`))
    }),
  )
})
