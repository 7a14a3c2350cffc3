import fc from 'fast-check'
import { expect, test } from 'vitest'
import { parseSelector } from './selector-text.ts'
import { formatSelector } from './selectors.ts'

test('reads every form that kubectl takes, however it is spaced', () => {
  expect(parseSelector(' a = 1,b==2, c!=, example.test/d in ( x, y ),e notin(z),f, ! g\n').matchExpressions).toEqual([
    { key: 'a', operator: 'In', values: ['1'] },
    { key: 'b', operator: 'In', values: ['2'] },
    { key: 'c', operator: 'NotIn', values: [''] },
    { key: 'example.test/d', operator: 'In', values: ['x', 'y'] },
    { key: 'e', operator: 'NotIn', values: ['z'] },
    { key: 'f', operator: 'Exists' },
    { key: 'g', operator: 'DoesNotExist' },
  ])
})

test.each(['', 'a=1,', 'a: 1', 'a=b c', 'a>1', 'a in (x', '=1', 'a=1,b)', `a=${'x'.repeat(64)}`])(
  'refuses "%s"',
  (text) => {
    expect(() => parseSelector(text)).toThrow('is none of KEY=VALUE')
  },
)

test('reads back what formatSelector writes', () => {
  const key = fc.stringMatching(/^([a-z]{1,3}\.io\/)?[a-z]([-_.]?[A-Z0-9]){0,3}$/)
  const values = fc.array(fc.stringMatching(/^([a-z]([-_.]?[0-9]){0,3})?$/), { minLength: 1 })
  const plainRecords = { noNullPrototype: true }
  const requirement = fc.oneof(
    fc.record({ key, operator: fc.constantFrom('In', 'NotIn'), values }, plainRecords),
    fc.record({ key, operator: fc.constantFrom('Exists', 'DoesNotExist') }, plainRecords),
  )
  fc.assert(
    fc.property(fc.array(requirement, { minLength: 1 }), (matchExpressions) => {
      expect(parseSelector(formatSelector({ matchExpressions }))).toEqual({ matchExpressions })
    }),
  )
})
