import fc from 'fast-check'
import { expect, it } from 'vitest'
import { canonicalJson, digestOf, isRecord } from './json.ts'

const reversed = (_key, node) => (isRecord(node) ? Object.fromEntries(Object.entries(node).reverse()) : node)

it('writes any value whole, and the same whatever the order of its keys', () => {
  fc.assert(
    fc.property(fc.json(), (text) => {
      const written = canonicalJson(JSON.parse(text))
      expect(canonicalJson(JSON.parse(text, reversed))).toBe(written)
      expect(JSON.parse(written)).toEqual(JSON.parse(text))
    }),
  )
})

// Children carry these hashes, so any other text would rewrite them all at an upgrade, and roll pods.
it('keeps the text that stored hashes were made from', () => {
  const value = { b: [undefined, new Date(0)], a: undefined, 10: 1, 9: 2, B: JSON.parse('{"z":1,"__proto__":2}') }
  expect(canonicalJson(value)).toBe('{"9":2,"10":1,"B":{"__proto__":2,"z":1},"b":[null,"1970-01-01T00:00:00.000Z"]}')
  expect(digestOf({})).toBe('44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a')
})
