import fc from 'fast-check'
import { expect, it } from 'vitest'
import { dnsName, shortened } from './names.ts'

it('cuts the first variable part, then the next, and keeps the fixed text', () => {
  expect(dnsName`${'a'.repeat(70)}-collector`).toBe(`${'a'.repeat(53)}-collector`)
  expect(dnsName`${'web'}-${'n'.repeat(60)}-route`).toBe(`${'n'.repeat(56)}-route`)
})

it('keeps dots in a label value but not in a name', () => {
  expect([shortened`${'shop'}.${'a.b'}`, dnsName`${'A.b'}-collector`]).toEqual(['shop.a.b', 'a-b-collector'])
})

it('always gives a DNS label', () => {
  const part = fc.string({ unit: 'grapheme-ascii', maxLength: 100, size: 'max' })
  fc.assert(
    fc.property(part, part, (a, b) => /^(?=.{1,63}$)[a-z\d]([-a-z\d]*[a-z\d])?$/.test(dnsName`${a}-${b}-route`)),
  )
})
