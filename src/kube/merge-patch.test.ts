import fc from 'fast-check'
import { expect, it } from 'vitest'
import { plain, withoutNulls } from './json.ts'
import { mergePatched, mergePatchTo } from './merge-patch.ts'

it('removes what the earlier version had, and leaves what others have added', () => {
  const patch = mergePatchTo({ a: { b: 2 } }, { a: { b: 1, gone: 1 }, gone: [1] })
  expect(mergePatched({ a: { b: 1, gone: 1, foreign: 1 }, gone: [1] }, patch)).toEqual({ a: { b: 2, foreign: 1 } })
})

it('leads from any document to any other', () => {
  const document = fc
    .dictionary(fc.constantFrom('a', 'b', 'c'), fc.jsonValue({ maxDepth: 2 }))
    .map((value) => withoutNulls(plain(value)))
  fc.assert(
    fc.property(document, document, (previous, next) => {
      expect(mergePatched(previous, mergePatchTo(next, previous))).toEqual(next)
    }),
  )
})
