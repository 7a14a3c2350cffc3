import { expect, it } from 'vitest'
import { mergePatched } from '../../kube/merge-patch.ts'
import { recalled, recording } from './once.ts'

it('runs an effect once for an input, though its record fails at first, and recalls that from the resource alone', async () => {
  let stored = { metadata: { namespace: 'shop', name: 'a', uid: '1' } }
  let [runs, writes] = [0, 0]
  const self = {
    latest: () => stored,
    async amend(change) {
      if (writes++ === 0) throw new Error('the API server is away')
      stored = mergePatched(stored, change(stored))
    },
  }
  const unrecorded = new Map()
  const effect = { id: 'greet', input: 'world', run: async () => ++runs }
  await expect(recording(effect, self, unrecorded).run({})).rejects.toThrow('away')
  expect([await recording(effect, self, unrecorded).run({}), runs]).toEqual([1, 1])

  expect(recalled(effect, stored)).toEqual({ state: 'done', value: 1 })
  expect(recalled({ ...effect, input: 'moon' }, stored)).toBeUndefined()
  expect(recalled(effect, mergePatched(stored, { metadata: { name: 'copy' } }))).toBeUndefined()
})
