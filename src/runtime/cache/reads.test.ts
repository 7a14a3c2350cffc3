import { expect, it, vi } from 'vitest'
import { Reads, release } from './reads.ts'

const object = { apiVersion: 'v1', kind: 'Secret', metadata: { namespace: 'shop', name: 'login' } }

it('remembers an object and enqueues its reader until that is released, and not again for a read that comes late', async () => {
  const reads = new Reads({ get: async () => object }, 'now')
  const reader = { enqueue: vi.fn(), releases: [] }
  await reads.get(reader, object.metadata)
  expect(await reads.remembered(object.metadata)).toBe(object)
  reads.changed(object)
  expect(reader.enqueue).toHaveBeenCalledTimes(1)

  release(reader)
  expect(await reads.get(reader, object.metadata)).toBe(object)
  expect(await reads.remembered(object.metadata)).toBeUndefined()
  reads.changed(object)
  expect(reader.enqueue).toHaveBeenCalledTimes(1)
})
