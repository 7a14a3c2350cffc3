import fc from 'fast-check'
import { expect, it } from 'vitest'
import { formatDuration, parseDuration } from './duration.ts'

it.each([
  ['0', 0],
  ['90s', 90_000],
  ['1h30m', 5_400_000],
  ['1.5m', 90_000],
  ['.5s', 500],
  ['1m5ms', 60_005],
  ['2000us', 2],
  ['2000µs', 2],
  ['3000000ns', 3],
  ['+2s', 2000],
  ['-1m30s', -90_000],
])('reads %s as %d ms', (text, ms) => {
  expect(parseDuration(text)).toBeCloseTo(ms)
})

it.each(['', '5', 's', '.s', '1d', '1 m', '1M', '1m-5s', '1.2.3s', '1s\n'])('takes %j for no duration', (text) => {
  expect(parseDuration(text)).toBeUndefined()
})

it.each([
  [0, '0s'],
  [18_000, '18s'],
  [18_500, '18.5s'],
  [240_000, '4m0s'],
  [3_600_000, '1h0m0s'],
  [90_061_000, '25h1m1s'],
])('writes %d ms as %s', (ms, text) => {
  expect(formatDuration(ms)).toBe(text)
})

it('reads back what it writes', () => {
  fc.assert(fc.property(fc.nat(), (ms) => void expect(parseDuration(formatDuration(ms))).toBeCloseTo(ms)))
})
