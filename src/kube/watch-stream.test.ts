import fc from 'fast-check'
import { expect, it } from 'vitest'
import { splittingLines } from './watch-stream.ts'

it('gives the same lines wherever the chunks end, and drops an unfinished one', () => {
  const line = fc.string({ unit: 'grapheme', minLength: 1 })
  fc.assert(
    fc.property(fc.array(line), fc.array(fc.nat(200)), (sent, cuts) => {
      const bytes = Buffer.from(`${sent.map((text) => `${text}\n`).join('')}{"cut off`)
      const ends = [...cuts.toSorted((a, b) => a - b), bytes.length + 200]
      const received = []
      const take = splittingLines((text) => received.push(text))
      for (const [index, end] of ends.entries()) take(bytes.subarray(ends[index - 1] ?? 0, end))
      expect(received).toEqual(sent)
    }),
  )
})
