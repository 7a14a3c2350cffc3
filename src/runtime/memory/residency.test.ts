import fc from 'fast-check'
import { expect, it, vi } from 'vitest'
import { Store } from '../cache/store.ts'
import { LeftOut } from './abridged.ts'
import { Memory } from './memory.ts'
import { borrow, isAbridged, Residency } from './residency.ts'
import { MIB } from './weight.ts'

const TEXT = 'x'.repeat(MIB)

/** A store in which a namespace has room for two of these objects, and may borrow one at a time. */
function setUp() {
  const memory = new Memory({ light: MIB, heavy: 4 * MIB, lent: 4 * MIB, retained: 2 * MIB })
  const server = new Map()
  const get = vi.fn(async ({ namespace, name }) => server.get(`${namespace}/${name}`))
  const store = new Store(undefined, new Residency(memory, get))
  let version = 0
  const write = (key, spec = {}) => {
    const [namespace, name] = key.split('/')
    const metadata = { namespace, name, uid: key, resourceVersion: String(++version), labels: { team: namespace } }
    server.set(key, { apiVersion: 'test/v1', kind: 'Note', metadata, spec: { title: name, text: TEXT, ...spec } })
    return server.get(key)
  }
  const put = (key, spec) => store.handle({ type: 'changed', object: write(key, spec) })
  const remove = (key) => {
    store.handle({ type: 'deleted', object: write(key) })
    server.delete(key)
  }
  const relist = () => {
    store.handle({ type: 'listing' })
    const items = [...server.values()].map((object) => store.arrive(object))
    store.handle({ type: 'listed', items, resourceVersion: String(version) })
  }
  const lend = (namespace, name = 'one', wake = () => {}) => {
    const loan = memory.lend(namespace, name, wake)
    return Object.assign(loan, { end: loan.hold() })
  }
  const whole = () => store.values().flatMap((one) => (isAbridged(one) ? [] : one.metadata.uid))
  return { memory, store, get, write, put, remove, relist, lend, whole }
}

it("abridges what is past a namespace's share, and still has room for another namespace", () => {
  const { store, put, whole } = setUp()
  for (const key of ['a/1', 'a/2', 'a/3', 'b/1', 'b/2', 'c/1', 'c/2']) put(key)
  expect(whole()).toEqual(['a/1', 'a/2', 'b/1', 'b/2', 'c/1'])

  const { metadata, spec } = store.get('a/3')
  expect([metadata.labels, spec.title]).toEqual([{ team: 'a' }, '3'])
  expect(() => spec.text).toThrow(LeftOut)
  expect(() => JSON.stringify(spec)).toThrow('spec.text of Note')
})

it('gives a borrowed object whole, through later versions and a deletion of ours, until the loan ends', async () => {
  const { store, get, put, lend } = setUp()
  for (const key of ['a/1', 'a/2', 'a/3']) put(key)
  const loan = lend('a')
  expect((await borrow(store.get('a/3'), loan)).spec.text).toBe(TEXT)
  put('a/3', { title: 'new' })
  store.recordDelete(store.get('a/3'))
  expect(store.get('a/3')).toMatchObject({
    metadata: { deletionTimestamp: expect.any(String) },
    spec: { title: 'new' },
  })
  expect([store.get('a/3').spec.text, get.mock.calls.length]).toEqual([TEXT, 1])

  loan.end()
  expect(() => store.get('a/3').spec.text).toThrow(LeftOut)
})

it('lets those who wait for a loan go on in order, and holds up no other namespace', () => {
  const { lend } = setUp()
  const woken = []
  const first = lend('a', 'first')
  first.take(MIB)
  for (const name of ['second', 'third']) {
    const loan = lend('a', name, () => woken.push(name))
    expect(() => loan.take(MIB)).toThrow('other large objects')
    loan.end()
  }
  lend('b').take(100 * MIB)
  expect(() => lend('c').take(129 * MIB)).toThrow('limit of 128 MiB')

  const effect = first.hold()
  first.end()
  expect(woken).toEqual([])
  effect()
  expect(woken).toEqual(['second'])
  lend('a', 'second').end()
  expect(woken).toEqual(['second', 'third'])
})

it('refuses to retain more than a share, until some is released', () => {
  const { memory } = setUp()
  const release = memory.retain('a', 'a result', MIB)
  expect(() => memory.retain('a', 'a result', MIB)).toThrow('no room for a result')
  expect(() => [memory.retain('a', 'a light one', 100), memory.retain('b', 'a result', MIB)]).not.toThrow()
  release()
  expect(() => memory.retain('a', 'a result', MIB)).not.toThrow()
})

it('never holds more than the share, and has it all back once the objects are gone', () => {
  const key = fc.constantFrom('a/1', 'a/2', 'a/3', 'a/4')
  const step = fc.tuple(fc.constantFrom('put', 'remove', 'write', 'relist', 'delete', 'abandon'), key)
  fc.assert(
    fc.property(fc.array(step, { maxLength: 30 }), (steps) => {
      const { store, whole, ...actions } = setUp()
      actions.delete = (key) => store.get(key) && store.recordDelete(store.get(key))
      actions.abandon = (key) => store.arrive(actions.write(key))
      for (const [action, key] of steps) {
        actions[action](key)
        expect(whole().length).toBeLessThanOrEqual(2)
      }
      for (const name of '1234') actions.remove(`a/${name}`)
      actions.relist()
      for (const name of '567') actions.put(`a/${name}`)
      expect(whole()).toEqual(['a/5', 'a/6'])
    }),
  )
})
