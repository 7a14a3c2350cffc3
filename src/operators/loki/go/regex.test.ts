import fc from 'fast-check'
import { expect, it } from 'vitest'
import { readRegex } from './regex.ts'

it.each(['', '^$', 'a|', '(?i)a*?', '(a?)+b{0,3}', '\\pL*', '[[:alpha:])]?', '((a{2}){0}){600}'])(
  'finds that %j matches an empty text',
  (regex) => {
    expect(readRegex(regex).matchesEmpty).toBe(true)
  },
)

it.each([
  '.+',
  'a*b',
  '\\b',
  '(a|b){2}',
  '\\Q(*\\E',
  '[]*]',
  'a{,2}',
  'a{01}',
  '[\\d-z]',
  '\\P{^Greek}',
  '(?P<a>.)(?<a>.)',
])('finds that %j does not', (regex) => {
  expect(readRegex(regex).matchesEmpty).toBe(false)
})

it.each([
  ...[
    '(',
    'a)',
    '[a',
    '[]',
    '+',
    'a**',
    'a{2}{3}',
    'a(?!b)',
    '(?i-)',
    '(?P<a-b>.)',
    '(a)\\1',
    'a\\',
    '\\Z',
    '\\é',
    '\\xg',
  ],
  ...[
    '[z-a]',
    '[a-\\d]',
    '[\\b]',
    '[[:word :]]',
    'a{2,1}',
    'a{1001}',
    '(a{40}){40}',
    '\\p{Foo}',
    '\\p{greek}',
    '\\x{110000}',
  ],
])('refuses %j', (regex) => {
  expect(readRegex(regex).problem).toBeDefined()
})

it('has limits on depth and size, and does not backtrack', () => {
  expect(readRegex(`${'(a*|b*)'.repeat(1000)}c`).matchesEmpty).toBe(false)
  expect(readRegex('('.repeat(100_000)).problem).toBe('is nested too deeply')
  expect(readRegex('a{1000}'.repeat(4000)).problem).toBe('is too large')
})

/** Only what Go and JavaScript read alike. */
const { choice } = fc.letrec((tie) => ({
  atom: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom('a', '.', '\\d', '\\(', '[a-c]', '[^)|]', '[\\]*]'),
    fc.tuple(fc.constantFrom('(', '(?:'), tie('choice')).map(([open, inner]) => `${open}${inner})`),
  ),
  piece: fc.oneof(
    { weight: 6, arbitrary: fc.tuple(tie('atom'), fc.constantFrom('', '', '*', '+', '?', '+?', '{0,2}', '{2}')) },
    { weight: 1, arbitrary: fc.constantFrom(['^'], ['$']) },
  ),
  choice: fc
    .array(fc.array(tie('piece'), { maxLength: 3 }), { minLength: 1, maxLength: 2 })
    .map((branches) => branches.map((pieces) => pieces.flat().join('')).join('|')),
}))

it('agrees with a real engine on whether an expression matches an empty text', () => {
  fc.assert(
    fc.property(choice, (regex) => {
      expect(readRegex(regex).matchesEmpty).toBe(new RegExp(regex).test(''))
    }),
  )
})

it('notices a bracket too many on either side', () => {
  fc.assert(
    fc.property(choice, (regex) => {
      expect([readRegex(`(${regex}`), readRegex(`${regex})`)]).toEqual([
        { problem: 'lacks a )' },
        { problem: 'lacks a (' },
      ])
    }),
  )
})
