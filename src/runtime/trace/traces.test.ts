import { expect, it } from 'vitest'
import { Secret } from '../../kube/kinds.ts'
import { Trace } from './trace.ts'
import { Traces } from './traces.ts'
import { Triggers } from './triggers.ts'

const resource = (uid) => ({ metadata: { uid } })
const started = () => new Trace('shop', { id: 'a', at: '', triggers: [] })

it('keeps the reconcile that wrote, however many idle ones follow', () => {
  const traces = new Traces()
  for (let id = 0; id < 20; id++) traces.add(resource('a'), { id, writes: id === 3 ? ['applied'] : [] })
  expect(traces.of(resource('a')).map(({ id }) => id)).toEqual([3, 16, 17, 18, 19])
})

it('forgets the longest idle resources when its memory is full', () => {
  const traces = new Traces(1000)
  for (let uid = 0; uid < 100; uid++) traces.add(resource(`${uid}`), { writes: ['x'.repeat(200)] })
  expect([95, 96, 99].map((uid) => traces.of(resource(`${uid}`)).length)).toEqual([0, 1, 1])
})

it('gives the memory of a deleted resource to the others', () => {
  const traces = new Traces(500)
  const record = { writes: ['x'.repeat(200)] }
  for (const uid of ['idle', 'deleted']) traces.add(resource(uid), record)
  traces.forget(resource('deleted'))
  traces.add(resource('new'), record)
  expect(['idle', 'deleted', 'new'].map((uid) => traces.of(resource(uid)).length)).toEqual([1, 0, 1])
})

it('lists a hundred reads, and counts the rest', () => {
  const trace = started()
  for (let index = 0; index < 150; index++) trace.got(Secret, { namespace: 'shop', name: `${index}` }, undefined)
  const { reads, untold } = trace.finish('ready', [])
  expect([reads.length, untold]).toEqual([100, 50])
})

it('names nothing in another namespace', () => {
  const [trace, triggers] = [started(), new Triggers()]
  const secret = { kind: 'Secret', metadata: { namespace: 'bank', name: 'vault' } }
  trace.got(Secret, secret.metadata, secret)
  trace.listed(Secret, { namespace: 'bank', selector: { matchLabels: { of: 'vault' } } }, [secret])
  triggers.note('shop/edge', secret)
  expect(JSON.stringify([trace.finish('ready', []), triggers.take('shop/edge')])).not.toMatch(/bank|vault/)
})
