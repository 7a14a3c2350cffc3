import fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { encodeData } from '../../../../kube/secrets.ts'
import { replacePlaceholder } from './datasource.ts'
import { parseFieldPath } from './field-path.ts'
import { withValues } from './values-from.ts'

async function fill(target, targetPath, value = 'plum', ref = {}) {
  const context = { get: async () => ({ metadata: { uid: 'u' }, data: encodeData({ pw: value }) }) }
  const valuesFrom = [{ targetPath, valueFrom: { secretKeyRef: { name: 's', key: 'pw', ...ref } } }]
  const how = { at: ['spec', 'valuesFrom'], fill: replacePlaceholder, reason: 'InvalidModel' }
  return (await withValues(target, valuesFrom, how, context)).filled
}

describe("a datasource's valuesFrom", () => {
  it.each([
    [{ url: 'a:${pw}@b/$pw/$pw2' }, 'url', { url: 'a:plum@b/plum/$pw2' }],
    [{}, 'secure.password', { secure: { password: 'plum' } }],
    [{ list: [{}, { name: '$pw' }] }, 'list[1].name', { list: [{}, { name: 'plum' }] }],
    [{ list: [{ name: 'a' }, { name: '$pw' }] }, '$.list[*].name', { list: [{ name: 'a' }, { name: 'plum' }] }],
    [{ data: { 'a.b': '' } }, "data['a.b']", { data: { 'a.b': 'plum' } }],
  ])('fills %j at %s', async (target, path, expected) => {
    expect(await fill(target, path)).toEqual(expected)
  })

  it.each([
    [{ user: '$pwd' }, 'user', 'user contains something else, and no placeholder ${pw}'],
    [{ list: [] }, 'list[0].name', 'does not exist: list has no place for 0'],
    [{ url: 'text' }, 'url.more', 'does not exist: url has no place for more'],
    [{ list: [] }, 'list[*]', 'matches nothing'],
    [{}, '__proto__.polluted', 'does not exist'],
    [{}, 'a..b', 'is not a path'],
  ])('refuses %j at %s', async (target, path, message) => {
    await expect(fill(target, path)).rejects.toThrow(message)
  })

  it('takes a value as text, drops the line break after a single line, and keeps those of a certificate', async () => {
    expect(await fill({ a: '<$pw>' }, 'a', '\uFEFF$& "x"\r\n')).toEqual({ a: '<$& "x">' })
    expect(await fill({}, 'a', 'BEGIN\nEND\n')).toEqual({ a: 'BEGIN\nEND\n' })
  })

  it('skips a key that is absent only if it is optional', async () => {
    expect(await fill({}, 'a', 'x', { key: 'other', optional: true })).toEqual({})
    await expect(fill({}, 'a', 'x', { key: 'other' })).rejects.toThrow('the Secret "s" has no key other. It has pw')
  })
})

it('reads back any path that is written with dots, indexes and quoted keys', () => {
  const step = fc.oneof(
    fc.nat(),
    fc.string().filter((key) => !key.includes("'")),
  )
  const write = (key) => (typeof key === 'number' ? `[${key}]` : /^\w+$/.test(key) ? `.${key}` : `['${key}']`)
  fc.assert(
    fc.property(fc.array(step, { minLength: 1 }), (path) => {
      expect(parseFieldPath(`$${path.map(write).join('')}`)).toEqual(path)
    }),
  )
})
