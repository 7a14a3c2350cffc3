import fc from 'fast-check'
import { expect, it } from 'vitest'
import { formatIni } from './ini.ts'

const lineFor = (value) => formatIni({ s: { k: value } }, []).slice('[s]\nk = '.length, -2)

it('sorts sections and keys, with global first and bare, and skips what is empty', () => {
  expect(formatIni({ b: { z: '1', a: '' }, none: {}, global: { mode: 'x' }, 'a.b': { k: 'v' } }, [])).toBe(
    'mode = x\n\n[a.b]\nk = v\n\n[b]\na = \nz = 1\n\n',
  )
})

it.each([
  "contains(roles[*], 'admin') && 'Admin' || 'Viewer'",
  '%(protocol)s://%(domain)s/',
  '$__file{/etc/secret}',
  '"quoted"',
  'from a YAML block\n',
  '"""#quoted;as Grafana asks"""',
  '`#so is this`',
])('writes %j as it is', (value) => {
  expect(lineFor(value)).toBe(value)
})

it.each([
  ['pass#word', '"""pass#word"""'],
  ['a;b\r\n', '"""a;b"""'],
  ['C:\\', '"""C:\\"""'],
  ['`open', '"""`open"""'],
  ['x\n[auth.anonymous]\nenabled = true', '"""x\n[auth.anonymous]\nenabled = true"""'],
  ['"""\n[auth]\n"""\nk = """v"""', '`"""\n[auth]\n"""\nk = """v"""`'],
  ['\u0085`', '"""`"""'],
])('quotes %j', (value, written) => {
  expect(lineFor(value)).toBe(written)
})

it.each([
  [{ 'a]\n[b': { k: 'v' } }, "a section's name"],
  [{ s: { 'a\nb': 'v' } }, 'a key must be'],
  [{ s: { ' [auth]': 'v' } }, 'a key must be'],
  [{ s: { 'a=b': 'v' } }, 'a key must be'],
  [{ s: { k: 'x"""`\ny' } }, 'spec.s.k: a value of several lines'],
])('refuses %j', (ini, message) => {
  expect(() => formatIni(ini, ['spec'])).toThrow(message)
})

it('never lets a value reach past its own quotes', () => {
  const pieces = fc.constantFrom('a', ' ', '#', '"', '"""', '\n', '\r\n', '\\', '[x]')
  fc.assert(
    fc.property(fc.array(pieces), (parts) => {
      const lines = lineFor(parts.join(''))
        .trimEnd()
        .replace(/^[ \r]+/, '')
        .split('\n')
      const quote = ['"""', '`'].find((candidate) => lines[0].startsWith(candidate))
      if (!quote) return void expect(lines).toEqual([expect.not.stringMatching(/#|\\$/)])
      const closing = lines.findIndex((line, index) => line.includes(quote, index === 0 ? quote.length : 0))
      expect([closing, lines.at(-1).endsWith(quote)]).toEqual([lines.length - 1, true])
    }),
  )
})
