import { expect, it, vi } from 'vitest'
import { LARGE_MODEL_BYTES, outlineOf } from './outline.ts'

it('builds a large model once for each source, and keeps only its outline (R2)', () => {
  const text = vi.fn(() => JSON.stringify({ title: 'Tills', uid: 't', notes: 'x'.repeat(LARGE_MODEL_BYTES) }))
  const outline = (stored, spec = {}) => outlineOf({ stored, text, path: [] }, spec)
  const first = outline('one')
  expect([outline('one'), text.mock.calls.length]).toEqual([first, 1])
  expect([first.title, first.bytes > LARGE_MODEL_BYTES, JSON.stringify(first).length < 300]).toEqual([
    'Tills',
    true,
    true,
  ])
  const others = [outline('two'), outline('one', { variables: [{ name: 'a', value: 'b' }] })]
  expect(new Set([first, ...others].map(({ digest }) => digest)).size).toBe(3)
})
