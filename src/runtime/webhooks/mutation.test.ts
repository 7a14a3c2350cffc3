import { once } from 'node:events'
import { expect, it, vi } from 'vitest'
import { make, Pod, ReplicaSet, Secret } from '../../kube/kinds.ts'
import { createLogger } from '../log.ts'
import { mutationRoute } from './mutation.ts'
import { MutationReads } from './mutation-reads.ts'

/** The webhook of a mutation, in front of an API server that never answers. */
function webhook(mutate) {
  const get = async (_kind, _name, { signal }) => {
    await once(signal, 'abort')
    throw signal.reason
  }
  const namespaces = { store: { get: (name) => ({ metadata: { name } }) }, watcher: {} }
  const reads = new MutationReads({ get }, { objects: () => namespaces, scope: {} })
  const events = { record: vi.fn() }
  const [path, route] = mutationRoute(
    { kind: Pod, reads: [Secret], mutate },
    { reads, events, log: createLogger('silent') },
  )
  const object = make(Pod, { generateName: 'till-' }, { spec: { containers: [{ name: 'app' }] } })
  return { path, events, answer: () => route.answer({ namespace: 'shop', object }) }
}

it("is served at controller-runtime's path, and replaces a changed list whole", async () => {
  const containers = [{ name: 'first' }, { name: 'app' }]
  const { path, answer } = webhook(async (pod) => ({ ...pod, spec: { containers } }))
  expect(path).toBe('/mutate-v1-pod')
  expect(JSON.parse(atob((await answer()).patch))).toEqual([
    { op: 'replace', path: '/spec/containers', value: containers },
  ])
})

it('admits the object as it is when a read misses the deadline', async () => {
  const deadline = new AbortController()
  const timeout = vi.spyOn(AbortSignal, 'timeout').mockReturnValueOnce(deadline.signal)
  const { answer, events } = webhook(async (pod, { get }) => {
    const read = get(Secret, 'slow')
    deadline.abort()
    await read
    return { ...pod, spec: {} }
  })
  const warning = 'the operator left this Pod as it is: Secret shop/slow could not be read within 2 s'
  expect(await answer()).toEqual({ allowed: true, warnings: [warning] })
  expect(timeout).toHaveBeenCalledExactlyOnceWith(2000)
  expect(events.record.mock.calls).toMatchObject([[{ metadata: { name: 'till-' } }, { message: warning }]])
})

it("reads an owner's owners once for all replicas, and again for another of its name or namespace", async () => {
  const ownerReferences = [{ kind: 'Deployment', name: 'till' }]
  const get = vi.fn(async (_kind, name) => ({ metadata: { ...name, uid: 'first', ownerReferences } }))
  const namespaces = { store: { get: (name) => ({ metadata: { name } }) }, watcher: {} }
  const reads = new MutationReads({ get }, { objects: () => namespaces, scope: {} })
  const asked = []
  for (const [namespace, uid] of [
    ['shop', 'first'],
    ['shop', 'first'],
    ['shop', 'second'],
    ['bank', 'first'],
  ]) {
    const { ownersOfOwner } = await reads.open([ReplicaSet], namespace)
    expect(await ownersOfOwner(ReplicaSet, { name: 'till-1', uid })).toEqual(ownerReferences)
    asked.push(get.mock.calls.length)
  }
  expect(asked).toEqual([1, 1, 2, 3])
})
