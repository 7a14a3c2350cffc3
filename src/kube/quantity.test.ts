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

it('reads a sign and a fraction before any suffix, and nothing with a character more', () => {
  const factors = {
    '': 1,
    n: 1e-9,
    u: 1e-6,
    m: 1e-3,
    k: 1e3,
    M: 1e6,
    E: 1e18,
    Ki: 2 ** 10,
    Ei: 2 ** 60,
    e3: 1e3,
    'E-2': 0.01,
  }
  const digits = fc.stringMatching(/^[+-]?(\d{0,3}[1-9](\.\d{0,3})?|\.\d{0,2}[1-9])$/)
  fc.assert(
    fc.property(
      digits,
      fc.constantFrom(...Object.keys(factors)),
      fc.constantFrom(...' Bb\n'),
      (amount, suffix, more) => {
        expect(parseQuantity(amount + suffix) / (Number(amount) * factors[suffix])).toBeCloseTo(1, 10)
        expect([parseQuantity(amount + suffix + more), parseQuantity(more + amount + suffix)]).toEqual([
          undefined,
          undefined,
        ])
      },
    ),
  )
})
