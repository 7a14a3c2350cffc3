import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest'
import { InvalidInput } from '../controller/problems.ts'
import { Channel } from './channel.ts'
import { Effects } from './effects.ts'

let effects

/** Stands in for the control loop: a reconcile whenever it is enqueued, whose requests are released after the next one's. */
function resource(owner, hook) {
  let earlier = []
  let timer
  const self = {
    hook,
    reconcile() {
      clearTimeout(timer)
      const reader = { enqueue: () => setTimeout(self.reconcile), releases: [] }
      const wakeAt = (time) => {
        timer = setTimeout(self.reconcile, time - Date.now())
      }
      const lane = { name: 'lane', width: 2 }
      const request = (effect) =>
        effects.request({ id: 'a', lane, input: 1, ...effect }, { owner, reader, priority: 'change', wakeAt })
      self.result = self.hook(request, reader)
      for (const release of earlier) release()
      earlier = reader.releases
    },
  }
  self.reconcile()
  return self
}

const hanging = ({ signal }) =>
  new Promise((_, reject) => signal.addEventListener('abort', () => reject(signal.reason)))
const advance = (ms) => vi.advanceTimersByTimeAsync(ms)

beforeEach(() => {
  vi.useFakeTimers()
  effects = new Effects()
})
afterEach(() => vi.useRealTimers())

describe('an effect', () => {
  it('runs once for an input, and again for another', async () => {
    const run = vi.fn(async () => run.mock.calls.length)
    const one = resource('one', (effect) => effect({ run }))
    expect(one.result).toEqual({ state: 'pending' })
    await advance(60_000)
    one.reconcile()
    expect(one.result).toEqual({ state: 'done', value: 1 })
    one.hook = (effect) => effect({ run, input: 2 })
    one.reconcile()
    expect(one.result).toEqual({ state: 'pending' })
    await advance(10)
    expect(one.result).toEqual({ state: 'done', value: 2 })
  })

  it('runs once for each of more resources than may wait, and keeps nothing of those that have no room', async () => {
    const ran = []
    const all = Array.from({ length: 600 }, (_, index) => {
      let reconciles = 0
      return resource(`flood/${index}`, (effect) => {
        const reconcile = ++reconciles
        return effect({ run: async () => ran.push(reconcile) })
      })
    })
    await advance(60_000)
    expect(all.filter(({ result }) => result.state !== 'done')).toEqual([])
    expect([ran.length, ran.filter((reconcile) => reconcile === 1).length]).toEqual([600, 512])
  })

  it('repeats with its previous result, on time or when asked', async () => {
    let repeatNow
    const run = async (attempt) => {
      repeatNow = attempt.repeatNow
      return (attempt.previous ?? 0) + 1
    }
    const one = resource('one', (effect) => effect({ run, repeatMs: 1000 }))
    await advance(2500)
    expect(one.result.value).toBe(3)
    repeatNow()
    await advance(10)
    expect(one.result.value).toBe(4)
  })

  it('repeats after a time that its result decides', async () => {
    const run = async ({ previous = 0 }) => previous + 1
    const one = resource('one', (effect) => effect({ run, repeatMs: (count) => (count < 3 ? 100 : 60_000) }))
    await advance(30_000)
    expect(one.result.value).toBe(3)
    await advance(31_000)
    expect(one.result.value).toBe(4)
  })

  it('hides a failure that passes within a second, and reports one that lasts while it keeps trying', async () => {
    let broken = true
    const run = async () => (broken ? Promise.reject(new Error('down')) : 'up')
    const one = resource('one', (effect) => effect({ run }))
    await advance(900)
    expect(one.result.state).toBe('pending')
    await advance(600)
    expect(one.result).toMatchObject({ state: 'failed', error: { message: 'down' } })
    broken = false
    await advance(2000)
    expect(one.result).toEqual({ state: 'done', value: 'up' })
  })

  it('reports bad input at once and does not retry it', async () => {
    const run = vi.fn(() => Promise.reject(new InvalidInput('Wrong', { message: 'no' })))
    const one = resource('one', (effect) => effect({ run, repeatMs: 1000 }))
    await advance(10)
    expect(one.result.state).toBe('failed')
    await advance(600_000)
    expect(run).toHaveBeenCalledOnce()
  })

  it('never runs beside itself, and drops the answer to an input that has gone', async () => {
    const finish = []
    const run = () => new Promise((resolve) => finish.push(resolve))
    const one = resource('one', (effect) => effect({ run }))
    await advance(10)
    one.hook = (effect) => effect({ run, input: 2 })
    one.reconcile()
    await advance(10)
    expect(finish).toHaveLength(1)
    finish[0]('old')
    await advance(10)
    expect(one.result.state).toBe('pending')
    finish[1]('new')
    await advance(10)
    expect(one.result.value).toBe('new')
  })

  it('moves to another lane only once its attempt in the first has ended', async () => {
    let finish
    const one = resource('one', (effect) =>
      effect({
        run: () =>
          new Promise((resolve) => {
            finish = resolve
          }),
      }),
    )
    await advance(10)
    const run = vi.fn(async () => 'moved')
    one.hook = (effect) => effect({ run, lane: { name: 'other', width: 1 } })
    one.reconcile()
    await advance(10)
    expect([one.result, run.mock.calls]).toEqual([{ state: 'pending' }, []])
    finish('stale')
    await advance(10)
    expect(one.result).toEqual({ state: 'done', value: 'moved' })
  })

  it('waits for its own lane alone', async () => {
    const run = vi.fn(hanging)
    for (const name of ['a', 'b', 'c']) resource(name, (effect) => effect({ run }))
    const other = resource('d', (effect) => effect({ lane: { name: 'other', width: 1 }, run: async () => 'quick' }))
    await advance(10)
    expect(run).toHaveBeenCalledTimes(2)
    expect(other.result.value).toBe('quick')
  })

  it('is cancelled when its term ends, although its reconcile has not let go of it', async () => {
    const [term, run] = [new AbortController(), vi.fn(hanging)]
    const request = { owner: 'one', reader: { wake() {}, releases: [] }, priority: 'change', term: term.signal }
    for (const id of ['running', 'waiting']) effects.request({ id, lane: { name: 'narrow', width: 1 }, run }, request)
    await advance(10)
    term.abort()
    await advance(10)
    expect(run.mock.calls.map(([{ signal }]) => signal.aborted)).toEqual([true])
  })

  it('is cancelled when no reconcile asks for it, at its deadline, and by a stop', async () => {
    const run = vi.fn(hanging)
    const signalOf = (call) => run.mock.calls[call][0].signal
    const one = resource('one', (effect) => effect({ run }))
    const two = resource('two', (effect) => effect({ run }))
    await advance(10)
    one.hook = () => {}
    one.reconcile()
    expect([signalOf(0).aborted, signalOf(1).aborted]).toEqual([true, false])
    await advance(121_000)
    expect(two.result.error.message).toBe('timed out after 120 s')
    await effects.stop()
    expect(signalOf(2).aborted).toBe(true)
  })
})

it('hands a published value to its receivers until no reconcile publishes it', async () => {
  const channel = new Channel()
  const receiver = resource('receiver', (_, reader) => channel.receive('key', reader))
  const publisher = resource('publisher', (_, reader) => channel.publish('key', 'value', reader))
  publisher.reconcile()
  await advance(10)
  expect(receiver.result).toBe('value')
  publisher.hook = () => {}
  publisher.reconcile()
  await advance(10)
  expect(receiver.result).toBeUndefined()
})
