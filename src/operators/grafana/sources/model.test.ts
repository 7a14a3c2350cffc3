import fc from 'fast-check'
import { describe, expect, it, vi } from 'vitest'
import { buildModel } from './model.ts'

const build = (text, spec = {}, warn = expect.unreachable) => buildModel(text, ['spec', 'url'], spec, warn)
const nested = (levels) => `{"a":${'['.repeat(levels - 1)}${']'.repeat(levels - 1)}}`

describe('parsing', () => {
  it('gives any JSON object back, with a BOM and CRLF too', () => {
    fc.assert(
      fc.property(fc.dictionary(fc.string(), fc.jsonValue()), (model) => {
        const text = JSON.stringify(model, null, 2)
        expect(build(`\uFEFF${text.replaceAll('\n', '\r\n')}\r\n`)).toEqual(JSON.parse(text))
      }),
    )
  })

  it.each([
    [' \n', 'is empty'],
    ['\n<!DOCTYPE html><title>plum</title>', 'is HTML'],
    ['["plum"]', 'is not a JSON object'],
    ['title: plum', 'is not a JSON object'],
    ['{\n  "a": "plum"\n  "b": 1}', 'is not valid JSON at line 3, column 3'],
    ['{"a": plum}', 'a value without double quotes'],
    ['{"plum": ', 'ends too early'],
  ])('refuses %j without quoting it', (text, message) => {
    expect(() => build(text)).toThrow(message)
    expect(() => build(text)).toThrow(
      expect.objectContaining({ reason: 'InvalidModelResolution', message: expect.not.stringContaining('plum') }),
    )
  })

  it('takes 2 million values and refuses more, counting no comma inside text', () => {
    const zeros = (count) => `{"a":[${'0,'.repeat(count - 2)}",[{"]}`
    expect(build(zeros(2_000_000)).a).toHaveLength(1_999_999)
    expect(() => build(zeros(2_000_001))).toThrow('limit of 2 million values')
  })

  it('takes 200 levels and refuses more, counting no bracket inside text', () => {
    expect(JSON.stringify(build(nested(200)))).toBe(nested(200))
    expect(build(JSON.stringify({ a: '\\', b: `"${'['.repeat(300)}` })).a).toBe('\\')
    for (const levels of [201, 1_000_000]) expect(() => build(nested(levels))).toThrow('limit of 200 levels')
  })
})

describe('datasources', () => {
  it('puts any name in as text, wherever its input is named', () => {
    const names = fc.oneof(fc.string({ minLength: 1, unit: 'binary' }), fc.constantFrom('$&', '", "b": "', '\\'))
    fc.assert(
      fc.property(names, (name) => {
        const text = '{"a": "${DS}", "b": ["x ${DS}", "${DS_2}", "$DS"]}'
        expect(build(text, { datasources: [{ inputName: 'DS', datasourceName: name }] })).toEqual({
          a: name,
          b: [`x ${name}`, '${DS_2}', '$DS'],
        })
      }),
    )
  })

  it('reads the text once, so a name is not taken for another input (R3)', () => {
    const datasources = Array.from({ length: 1500 }, (_, n) => ({
      inputName: `D${n}`,
      datasourceName: `\${D${n + 1}}`,
    }))
    expect(build('{"a": "${D0} ${x${D1499}}"}', { datasources })).toEqual({ a: '${D1} ${x${D1500}}' })
  })

  it('refuses an empty name, and one that makes the model too large', () => {
    const withName = (datasourceName) => () =>
      build(`{"a": "${'${A}'.repeat(1000)}"}`, { datasources: [{ inputName: 'A', datasourceName }] })
    expect(withName('')).toThrow('spec.datasources[0]: needs both')
    expect(withName('x'.repeat(1_000_000))).toThrow('limit of 32 MiB')
  })
})

describe('variables', () => {
  const choice = { selected: true, text: 'b', value: 'b' }
  const override = (variable) =>
    build(JSON.stringify({ templating: { list: [null, { name: 'v', ...variable }] } }), {
      variables: [{ name: 'v', value: 'b' }],
    }).templating.list[1]

  it('selects the option that has the value', () => {
    expect(override({ options: [{ value: 'a', selected: true }, { value: 'b', text: 'B' }, 7] })).toEqual({
      name: 'v',
      current: choice,
      options: [{ value: 'a', selected: false }, { value: 'b', text: 'B', selected: true }, 7],
    })
  })

  it('adds the option first if it is missing, and no list where there is none', () => {
    expect(override({ options: [{ value: 'a' }] }).options).toEqual([choice, { value: 'a', selected: false }])
    expect(override({ current: { value: ['a', 'c'] } })).toEqual({ name: 'v', current: choice })
  })

  it('warns of a name that the model lacks', () => {
    const warn = vi.fn()
    expect(build('{"templating": 1}', { variables: [{ name: 'v', value: '' }] }, warn)).toEqual({ templating: 1 })
    expect(warn.mock.calls).toEqual([[['spec', 'variables', 0, 'name'], 'the model has no variable named v']])
  })
})
