import fc from 'fast-check'
import { expect, it } from 'vitest'
import { millisecondsOf } from './compare.ts'

const DAY = 86_400_000
const UNITS = { y: 365 * DAY, w: 7 * DAY, d: DAY, h: 3_600_000, m: 60_000, s: 1000, ms: 1 }

it("adds up the parts of a duration, in Prometheus's units and in Go's", () => {
  const part = fc.tuple(fc.nat(999), fc.constantFrom(...Object.keys(UNITS)))
  fc.assert(
    fc.property(fc.array(part, { minLength: 1 }), (parts) => {
      const total = parts.reduce((sum, [amount, unit]) => sum + amount * UNITS[unit], 0)
      expect(millisecondsOf(parts.flat().join(''))).toBe(total)
    }),
  )
})
