import fc from 'fast-check'
import { expect, it } from 'vitest'
import { lines } from './watch-stream.ts'

it('yields the same lines wherever the chunks end, and drops an unfinished one', async () => {
  const line = fc.string({ unit: 'grapheme', minLength: 1 })
  await fc.assert(
    fc.asyncProperty(fc.array(line), fc.array(fc.nat(200)), async (sent, cuts) => {
      const bytes = Buffer.from(`${sent.map((text) => `${text}\n`).join('')}{"cut off`)
      const ends = [...cuts.toSorted((a, b) => a - b), bytes.length + 200]
      const received = []
      for await (const text of lines(ends.map((end, index) => bytes.subarray(ends[index - 1] ?? 0, end))))
        received.push(text)
      expect(received).toEqual(sent)
    }),
  )
})
