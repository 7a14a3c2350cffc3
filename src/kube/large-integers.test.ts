import fc from 'fast-check'
import { expect, it } from 'vitest'
import { plain } from './json.ts'
import { parseJson, rounded, toJson } from './large-integers.ts'
import { parseYaml, toYaml } from './yaml.ts'

it('keeps the digits of every 64-bit integer, through copies, JSON and YAML', () => {
  fc.assert(
    fc.property(fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n }), (integer) => {
      const text = `{"max":[${integer}]}`
      const value = structuredClone(plain(parseJson(text)))
      expect([toJson(value), toYaml(value)]).toEqual([text, `max:\n  - ${integer}\n`])
      expect(toJson(parseYaml(`max: [${integer}]`))).toBe(text)
      expect(rounded(value)).toEqual(JSON.parse(text))
    }),
  )
})

it('leaves text, fractions and what is past 64 bits as JSON has them', () => {
  const text = String.raw`["a:9223372036854775807","\":9223372036854775807",0.92233720368547758071,1e19,99223372036854775807]`
  expect(parseJson(text)).toEqual(JSON.parse(text))
  const lookalikes = ['9223372036854775807', String.raw`"\ud8009223372036854775807"`, '"\ud8009223372036854775807']
  expect(toJson(lookalikes)).toBe(JSON.stringify(lookalikes))
})
