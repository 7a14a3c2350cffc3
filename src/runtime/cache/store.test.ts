import fc from 'fast-check'
import { expect, it } from 'vitest'
import { Store } from './store.ts'

const object = (name, version, metadata = {}) => ({
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { name, uid: name, resourceVersion: String(version), ...metadata },
})

function storeWith(items, resourceVersion) {
  const store = new Store(({ metadata }) => metadata.labels?.owner)
  store.handle({ type: 'listed', items, resourceVersion })
  const changes = []
  store.subscribe(({ previous, current }) =>
    changes.push(`${previous?.metadata.uid ?? ''}>${current?.metadata.uid ?? ''}`),
  )
  return { store, changes }
}

it('reports what a new list changed: a deletion with its last object, a recreation as two changes', () => {
  const { store, changes } = storeWith([object('same', 1), object('gone', 2), object('reborn', 3)], '3')
  store.handle({
    type: 'listed',
    items: [object('same', 1), object('reborn', 7, { uid: 'second' })],
    resourceVersion: '9',
  })
  expect(changes).toEqual(['gone>', 'reborn>', '>second'])
})

it('orders versions as integers of any length', () => {
  const { store } = storeWith([object('a', '9007199254740992')], '9007199254740992')
  store.recordWrite(object('a', '9007199254740993'))
  store.recordWrite(object('a', '99'))
  expect(store.get('a').metadata.resourceVersion).toBe('9007199254740993')
})

it('follows a server that has been restored to an older version', () => {
  const { store } = storeWith([object('a', 500), object('b', 501)], '501')
  store.handle({ type: 'listing' })
  store.handle({ type: 'listed', items: [object('a', 20)], resourceVersion: '20' })
  expect(store.values().map(({ metadata }) => metadata.resourceVersion)).toEqual(['20'])
})

it('keeps its index in step', () => {
  const { store } = storeWith([object('a', 1, { labels: { owner: 'x' } })], '1')
  store.handle({ type: 'changed', object: object('a', 2, { labels: { owner: 'y' } }) })
  expect([store.indexed('x').length, store.indexed('y').length]).toEqual([0, 1])
})

it("drops kubectl's last-applied annotation, which contains a Secret's values", () => {
  const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': 'hunter2', note: 'kept' }
  expect(storeWith([object('a', 1, { annotations })], '1').store.get('a').metadata.annotations).toEqual({
    note: 'kept',
  })
})

it('never falls behind an answered write, and ends equal to the server, however the deliveries interleave', () => {
  const step = fc.tuple(
    fc.constantFrom('ourWrite', 'theirWrite', 'delete', 'answer', 'event', 'beginList', 'endList'),
    fc.constantFrom('a', 'b'),
  )
  fc.assert(
    fc.property(fc.array(step, { maxLength: 80, size: 'max' }), (steps) => {
      const { store } = storeWith([], '0')
      const [server, answered, deletedAt] = [new Map(), new Map(), new Map()]
      const answers = []
      let [events, version, list] = [[], 0, undefined]
      const write = (name) => {
        version++
        server.set(name, object(name, version, { uid: server.get(name)?.metadata.uid ?? `${name}${version}` }))
        events.push({ type: 'changed', object: server.get(name) })
        return server.get(name)
      }
      const actions = {
        ourWrite: (name) => answers.push(write(name)),
        theirWrite: write,
        delete(name) {
          if (!server.delete(name)) return
          deletedAt.set(name, ++version)
          events.push({ type: 'deleted', object: object(name, version) })
        },
        answer() {
          const written = answers.shift()
          if (!written) return
          store.recordWrite(written)
          answered.set(written.metadata.name, Number(written.metadata.resourceVersion))
        },
        event: () => !list && events.length > 0 && store.handle(events.shift()),
        beginList() {
          store.handle({ type: 'listing' })
          list = { type: 'listed', items: [...server.values()], resourceVersion: String(version) }
          events = []
        },
        endList() {
          if (list) store.handle(list)
          list = undefined
        },
      }
      for (const [action, name] of steps) {
        actions[action](name)
        for (const [key, written] of answered) {
          expect(Number(store.get(key)?.metadata.resourceVersion ?? deletedAt.get(key))).toBeGreaterThanOrEqual(written)
        }
      }
      actions.endList()
      while (events.length > 0) actions.event()
      while (answers.length > 0) actions.answer()
      for (const name of 'ab') expect(store.get(name)).toEqual(server.get(name))
    }),
  )
})

it('takes a list of one namespace as news of that namespace alone', () => {
  const store = new Store()
  const item = (namespace, resourceVersion) => ({ metadata: { namespace, name: 'x', uid: namespace, resourceVersion } })
  store.handle({ type: 'listed', items: [item('a', '1')], resourceVersion: '2' }, 'a')
  store.handle({ type: 'listed', items: [item('ab', '1')], resourceVersion: '9' }, 'ab')
  store.recordWrite(item('a', '5'))
  expect(store.get('a/x').metadata.resourceVersion).toBe('5')
  store.handle({ type: 'listed', items: [], resourceVersion: '10' }, 'a')
  expect(store.values()).toMatchObject([item('ab', '1')])
})
