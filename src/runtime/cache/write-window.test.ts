import { afterEach, beforeEach, expect, it, vi } from 'vitest'
import { Store } from './store.ts'

const HEAVY = 'x'.repeat(2 ** 20)

let store, sent, version, stop

beforeEach(() => {
  vi.useFakeTimers()
  store = new Store()
  sent = []
  version = 10
  stop = new AbortController()
  store.handle({ type: 'listed', items: [], resourceVersion: '10' })
})
afterEach(() => vi.useRealTimers())

function write(namespace, name, { spec = HEAVY, refusal = undefined } = {}) {
  return store.window.pass({ metadata: { namespace, name }, spec }, stop.signal, async () => {
    sent.push(name)
    if (refusal) throw refusal
    return { metadata: { namespace, name, resourceVersion: String(++version) } }
  })
}

const settle = () => vi.advanceTimersByTimeAsync(0)

it("holds a namespace's next heavy write until the watch has echoed the last, and no other write", async () => {
  const first = await write('noisy', 'first')
  for (const name of ['second', 'third']) write('noisy', name)
  await write('noisy', 'light', { spec: 'x' })
  await write('quiet', 'other')
  expect(sent).toEqual(['first', 'light', 'other'])

  store.handle({ type: 'changed', object: first })
  await settle()
  expect(sent.slice(3)).toEqual(['second'])
})

it('expects no echo of a write that was refused', async () => {
  await expect(write('noisy', 'first', { refusal: new Error('409') })).rejects.toThrow('409')
  await write('noisy', 'second')
  expect(sent).toEqual(['first', 'second'])
})

it('goes on after 10 s of a silent watch, and gives up at once when its reconcile is cancelled', async () => {
  await write('noisy', 'first')
  write('noisy', 'second')
  const third = write('noisy', 'third').catch(({ name }) => name)
  await vi.advanceTimersByTimeAsync(10_000)
  stop.abort()
  expect([await third, sent]).toEqual(['AbortError', ['first', 'second']])
})
