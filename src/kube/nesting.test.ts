import fc from 'fast-check'
import { expect, it } from 'vitest'
import { MAX_DEPTH, parseShallow, pathPastLimit } from './nesting.ts'

const nested = (levels) => `${'{"a":'.repeat(levels)}1${'}'.repeat(levels)}`

it('parses what is within the limit as JSON.parse does', () => {
  fc.assert(fc.property(fc.json(), (text) => void expect(parseShallow(text)).toEqual(JSON.parse(text))))
  expect(JSON.stringify(parseShallow(nested(MAX_DEPTH)))).toBe(nested(MAX_DEPTH))
  expect(pathPastLimit(parseShallow(nested(MAX_DEPTH)))).toBeUndefined()
})

it.each([nested(MAX_DEPTH + 1), nested(10_000), `${'['.repeat(10_000)}${']'.repeat(10_000)}`])(
  'leaves what is deeper safe to walk, and still past the limit (%#)',
  (text) => {
    const value = parseShallow(text)
    expect([JSON.stringify(value).length < 2000, pathPastLimit(value).length]).toEqual([true, MAX_DEPTH])
  },
)
