import fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { plain, withoutNulls } from '../../../kube/json.ts'
import { merged, pathInOverride } from './merge.ts'

describe('merged', () => {
  it.each([
    ['merges maps', { a: { b: 1, c: 2 } }, { a: { c: 3 } }, { a: { b: 1, c: 3 } }],
    ['removes what is null', { a: 1, b: 2 }, { a: null, c: { d: null } }, { b: 2, c: {} }],
    ['replaces a list of values', ['a', 'b'], ['b'], ['b']],
    ['replaces a list of unnamed items', [{ operator: 'Exists' }], [{ key: 'k' }], [{ key: 'k' }]],
    ['adds to a list of named items', [{ name: 'a' }], [{ name: 'b' }], [{ name: 'a' }, { name: 'b' }]],
    ['replaces a named item whole', [{ name: 'a', hostPath: {} }], [{ name: 'a', x: 1 }], [{ name: 'a', x: 1 }]],
    ['empties a list', [{ name: 'a' }], [], []],
    [
      'knows a mount by its path',
      [{ name: 'a', mountPath: '/a' }],
      [{ name: 'a', mountPath: '/b' }],
      [
        { name: 'a', mountPath: '/a' },
        { name: 'a', mountPath: '/b' },
      ],
    ],
  ])('%s', (_, base, override, result) => expect(merged(base, override)).toEqual(result))

  it('takes __proto__ for a field like any other', () => {
    const override = JSON.parse('{"__proto__": {"a": 1}}')
    expect(JSON.stringify(merged({}, override))).toBe('{"__proto__":{"a":1}}')
  })

  it('changes nothing the second time, and neither of its inputs', () => {
    const value = fc.jsonValue({ maxDepth: 3 }).map(plain)
    fc.assert(
      fc.property(value.map(withoutNulls), value, (base, override) => {
        const before = JSON.stringify([base, override])
        const once = merged(base, override)
        expect(JSON.stringify(merged(once, override))).toBe(JSON.stringify(once))
        expect(JSON.stringify([base, override])).toBe(before)
      }),
    )
  })
})

it('finds an item of a merged list in the override, and blames the list for one of our own', () => {
  const override = { env: [{ name: 'c' }, { name: 'a' }] }
  const result = merged({ env: [{ name: 'a' }, { name: 'b' }] }, override)
  expect([0, 1, 2].map((index) => pathInOverride(['env', index, 'x'], result, override))).toEqual([
    ['env'],
    ['env', 0, 'x'],
    ['env', 1, 'x'],
  ])
})
