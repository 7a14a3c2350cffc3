import fc from 'fast-check'
import { expect, it } from 'vitest'
import { splitAddress } from './telemetry.ts'

it('splits any address at the colon before its port, although a host and a variable have colons too', () => {
  const variable = fc.stringMatching(/^\$\{(env:)?[A-Z_]{1,6}(:-\d{1,4})?\}$/)
  const host = fc.oneof(
    fc.constant(''),
    fc.domain(),
    fc.ipV4(),
    fc.ipV6().map((address) => `[${address}]`),
    variable,
  )
  const port = fc.option(fc.oneof(fc.nat(65_535).map(String), variable), { nil: undefined })
  fc.assert(
    fc.property(host, port, (host, port) => {
      expect(splitAddress(port ? `${host}:${port}` : host)).toEqual({ host, port })
    }),
  )
})
