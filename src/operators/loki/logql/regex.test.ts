import fc from 'fast-check'
import { expect, it } from 'vitest'
import { readRegex } from './regex.ts'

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
      expect(readRegex(regex)).toEqual({ matchesEmpty: new RegExp(regex).test('') })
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
