import fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { parse } from 'yaml'
import { configYaml, literalBlock, parseYaml, parseYamlDocuments, toYaml } from './yaml.ts'

describe('reading', () => {
  it.each([
    ['on', true],
    ['y', true],
    ['No', false],
    ['~', null],
    ['0755', 493],
    ['0o17', 15],
    ['0x1F', 31],
    ['-0b11', -3],
    ['089', 89],
    ['1_000', 1000],
    ['1e3', 1000],
    ['.5', 0.5],
    ['71e902', '71e902'],
    ['!!int 12', 12],
    ['2024-05-01', '2024-05-01'],
    ['12:30', '12:30'],
    ['.', '.'],
    ['=', '='],
    ['0.158.0', '0.158.0'],
    ['"on"', 'on'],
    ['!!str 12', '12'],
  ])('takes %s as kubectl does', (text, value) => {
    expect(parseYaml(`key: ${text}`)).toEqual({ key: value })
  })

  it('expands anchors and merge keys into copies', () => {
    const { base, more, same } = parseYaml('base: &base {a: 1, b: 2}\nmore: {<<: *base, b: 3}\nsame: *base')
    expect(more).toEqual({ a: 1, b: 3 })
    expect(same).toEqual(base)
    expect(same).not.toBe(base)
  })

  it.each(['\r', '\r\n'])('takes %j as a line break', (end) => {
    expect(parseYaml(['# note', 'a: |', '  b', 'c: 1'].join(end))).toEqual({ a: 'b\n', c: 1 })
  })

  it('takes a key that is repeated with the same value', () => {
    expect(parseYaml('a:\n  - b: 1\n\nc: 2\na:\n  - b: 1')).toEqual({ a: [{ b: 1 }], c: 2 })
  })

  it.each([
    ['a: 1\nb: 2\na: 3', 'line 3: the key "a" appears twice'],
    ['a:\n\tb: 1', 'line 2: Tabs are not allowed'],
    ['a: 1\nb: *gone', 'line 2: no anchor &gone'],
    ['a: {{ .Values.name }}', 'line 1: a key must be text'],
    ['a: 1\nb:\u00a02\nc: 3', 'line 2: a no-break space'],
    ['a: .inf', 'line 1: .inf has no JSON form'],
    ['a: &self [*self]', 'line 1: '],
    ['a: 1\n---\nb: 2', 'line 3: a second document'],
  ])('refuses %j with its line', (text, message) => {
    expect(() => parseYaml(text)).toThrow(message)
  })

  it('takes 200 levels and refuses more', () => {
    const nested = (depth) => `${'['.repeat(depth)}1${']'.repeat(depth)}`
    expect(JSON.stringify(parseYaml(nested(200)))).toBe(nested(200))
    expect(() => parseYaml(nested(201))).toThrow('limit of 200 levels')
    expect(() => parseYaml(nested(1_000_000))).toThrow('limit of 200 levels')
  })

  it('refuses a document of more tokens than memory would hold', () => {
    expect(() => parseYaml('\n'.repeat(1_500_001))).toThrow('limit of 1.5 million tokens')
  })

  it('refuses aliases that multiply', () => {
    const levels = Array.from({ length: 9 }, (_, n) => `l${n + 1}: &l${n + 1} [${Array(9).fill(`*l${n}`)}]`)
    expect(() => parseYaml(['l0: &l0 x', ...levels].join('\n'))).toThrow('alias count')
  })

  it("finds a field's line, or that of the nearest field above it", () => {
    const [, second] = parseYamlDocuments('a: 1\n---\nspec:\n  ports:\n    - name: a\n    - name: b\n      port: 1\n')
    expect(second.lineOf(['spec', 'ports', 1, 'port'])).toBe(7)
    expect(second.lineOf(['spec', 'ports', 0, 'port'])).toBe(5)
    expect(second.lineOf(['status'])).toBe(3)
  })
})

describe('writing', () => {
  const risky = fc.constantFrom(
    'on',
    'N',
    '0755',
    '1_0',
    '1e3',
    '12:30',
    '2024-05-01',
    '<<',
    '=',
    '~',
    '',
    '0x1',
    '.5',
    ' a',
    'a\n',
    '\n a',
    'a: b',
    '\u0085',
    '\u2028',
  )
  const text = fc.oneof(risky, fc.string({ unit: 'grapheme' }), fc.string({ unit: 'binary-ascii' }))
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      text,
      fc.integer(),
      fc.double({ noNaN: true, noDefaultInfinity: true }),
      fc.boolean(),
      fc.constant(null),
      fc.array(tie('value')),
      fc.dictionary(text, tie('value')),
    ),
  }))

  it('gives back the same value to us, to a YAML 1.1 reader and to a YAML 1.2 reader', () => {
    fc.assert(
      fc.property(value, (generated) => {
        const original = JSON.stringify({ key: generated })
        const written = toYaml(JSON.parse(original))
        for (const read of [parseYaml(written), parse(written, { version: '1.1' }), parse(written)])
          expect(JSON.stringify(read)).toBe(original)
      }),
    )
  })

  it('writes a config section by section with the very same text, since pods restart on its hash', () => {
    const text = fc.string({ unit: fc.constantFrom(...'a1 \n#:-.%'), maxLength: 6 })
    const section = fc.oneof(fc.jsonValue({ maxDepth: 2 }), text, text.map(literalBlock), fc.constant(undefined))
    const lookalikes = fc.constantFrom(new Map([['a', 1]]), new Map([['a', 2]]), ['Map', ['a', 1]], [['a', 1]], {})
    const config = fc.dictionary(text, fc.oneof(section, lookalikes, fc.dictionary(text, section)), {
      noNullPrototype: true,
    })
    fc.assert(
      fc.property(config, (one) => void expect(configYaml(one)).toBe(toYaml(one))),
      { numRuns: 500 },
    )
  })

  it('escapes the characters that YAML 1.1 takes for line breaks or forbids', () => {
    expect(toYaml({ key: 'a\u2028b\u0085c\u007fd\ufffe' })).toBe('key: "a\\u2028b\\u0085c\\u007fd\\ufffe"\n')
  })

  it("quotes a lone =, which Python's reader would refuse", () => {
    expect(toYaml({ operator: '=' })).toBe('operator: "="\n')
  })
})

it('reads any jumble of its own syntax, or names a line that exists', () => {
  const unit = fc.constantFrom(
    ...'[]{}:,-?|>"\'#%\t\n\r a1',
    ': ',
    '- ',
    '\n  ',
    '---\n',
    '&a ',
    '*a',
    '<<: ',
    '!!int ',
  )
  fc.assert(
    fc.property(fc.string({ unit, maxLength: 30, size: 'max' }), (text) => {
      try {
        parseYamlDocuments(text)
      } catch (error) {
        expect(error.name).toBe('YamlError')
        expect(text.split(/\r\n?|\n/)[error.line - 1]).toBeDefined()
      }
    }),
  )
})
