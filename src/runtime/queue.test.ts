import fc from 'fast-check'
import { afterEach, beforeEach, expect, it, vi } from 'vitest'
import { WorkQueue } from './queue.ts'

beforeEach(() => vi.useFakeTimers())
afterEach(() => vi.useRealTimers())

const advance = (ms = 0) => vi.advanceTimersByTimeAsync(ms)

/** A queue whose runs last until the test ends them. */
function manualQueue(workers) {
  const started = []
  const running = new Map()
  const queue = new WorkQueue({
    workers,
    process(key) {
      started.push(running.has(key) ? `${key} beside itself` : key)
      return new Promise((resolve, reject) => running.set(key, { resolve, reject }))
    },
  })
  async function finish(key, outcome = 'resolve') {
    const run = running.get(key)
    running.delete(key)
    run[outcome]()
    await advance(1)
  }
  return { queue, started, running, finish }
}

it('holds a waiting key once, and runs a key added during its run once more', async () => {
  const { queue, started, finish } = manualQueue(4)
  for (const key of 'aaa') queue.add(key)
  queue.start()
  await advance()
  for (const key of 'aa') queue.add(key)
  await advance()
  expect(started).toEqual(['a'])
  await finish('a')
  await finish('a')
  expect(started).toEqual(['a', 'a'])
})

it('puts changes before the backlog, and promotes a key that is in both', async () => {
  const { queue, started, finish } = manualQueue(1)
  for (const key of 'abc') queue.add(key, 'backlog')
  queue.add('c')
  queue.add('d')
  queue.add('d', 'backlog')
  queue.start()
  await advance()
  for (const key of 'cdab') await finish(key)
  expect(started).toEqual([...'cdab'])
})

it('keeps a worker free of backlog, so that a change starts at once', async () => {
  const { queue, started } = manualQueue(3)
  queue.start()
  for (const key of 'abcde') queue.add(key, 'backlog')
  await advance(10)
  queue.add('urgent')
  await advance()
  expect(started).toEqual(['a', 'b', 'urgent'])
})

it('pauses the backlog for a change, and goes on when that has ended', async () => {
  const { queue, started, finish } = manualQueue(8)
  queue.start()
  for (const key of 'abc') queue.add(key, 'backlog')
  queue.add('urgent')
  await advance(10)
  expect(started).toEqual(['urgent'])
  await finish('urgent')
  await advance(5)
  expect(started).toEqual(['urgent', ...'abc'])
})

it('lets neither a change that hangs nor a stream of them stop the backlog', async () => {
  const { queue, started, finish } = manualQueue(8)
  queue.start()
  for (const key of 'abc') queue.add(key, 'backlog')
  queue.add('hangs')
  for (let edits = 0; edits < 10; edits++) {
    queue.add(`edit ${edits}`)
    await advance(10)
    if (edits > 0) await finish(`edit ${edits - 1}`)
  }
  expect(started).toEqual(expect.arrayContaining([...'abc']))
})

function failingQueue() {
  const state = { failing: true, times: [] }
  const queue = new WorkQueue({
    workers: 1,
    async process() {
      state.times.push(Date.now())
      if (state.failing) throw new Error('no')
    },
  })
  queue.start()
  // The fake clock takes a millisecond for each setImmediate that a timer schedules.
  const gaps = () => state.times.slice(1).map((time, index) => Math.round((time - state.times[index]) / 25) * 25)
  return { queue, state, gaps }
}

it('doubles the wait after each failure up to a minute, and forgets it after a success', async () => {
  const { queue, state, gaps } = failingQueue()
  queue.add('a')
  await advance(300_000)
  expect(gaps().slice(0, 4)).toEqual([25, 50, 100, 200])
  expect(gaps().slice(-2)).toEqual([60_000, 60_000])

  state.failing = false
  await advance(60_000)
  Object.assign(state, { failing: true, times: [] })
  queue.add('a')
  await advance(30)
  expect(gaps()).toEqual([25])
})

it('does not lengthen the wait for runs that events woke early', async () => {
  const { queue, state, gaps } = failingQueue()
  for (let wakes = 0; wakes < 10; wakes++) {
    queue.add('a')
    await advance(1)
  }
  state.times.length = 0
  await advance(100)
  expect(gaps()).toEqual([50])
})

it('honours the earliest delayed add, once', async () => {
  const { queue, started, finish } = manualQueue(2)
  queue.start()
  for (const delay of [500, 100, 900]) queue.addAfter('a', delay)
  await advance(99)
  expect(started).toEqual([])
  await advance(2)
  await finish('a')
  await advance(2000)
  expect(started).toEqual(['a'])
})

it('stops only when the running key has returned, and starts no other', async () => {
  const { queue, started, finish } = manualQueue(1)
  queue.start()
  for (const key of 'ab') queue.add(key)
  await advance()
  const stopped = vi.fn()
  queue.stop().then(stopped)
  await advance(1000)
  expect(stopped).not.toHaveBeenCalled()
  await finish('a', 'reject')
  expect(stopped).toHaveBeenCalled()
  expect(started).toEqual(['a'])
  expect(vi.getTimerCount()).toBe(0)
})

it('loses no add, never runs a key beside itself and never exceeds its workers', async () => {
  const step = fc.tuple(fc.constantFrom('change', 'backlog', 'later', 'resolve', 'reject'), fc.constantFrom(...'abcde'))
  await fc.assert(
    fc.asyncProperty(
      fc.integer({ min: 1, max: 4 }),
      fc.array(step, { maxLength: 60, size: 'max' }),
      async (workers, steps) => {
        const { queue, started, running, finish } = manualQueue(workers)
        const owedFrom = new Map()
        queue.start()
        for (const [action, key] of steps) {
          const ends = action === 'resolve' || action === 'reject'
          if (ends && !running.has(key)) continue
          if (action !== 'resolve') owedFrom.set(key, started.length)
          if (ends) await finish(key, action)
          else if (action === 'later') queue.addAfter(key, 10)
          else queue.add(key, action)
          await advance(1)
          expect(running.size).toBeLessThanOrEqual(workers)
        }
        for (await advance(61_000); running.size > 0; await advance(61_000)) await finish([...running.keys()][0])
        expect(started.filter((key) => key.length > 1)).toEqual([])
        for (const [key, from] of owedFrom) expect(started.slice(from)).toContain(key)
      },
    ),
  )
})

it('starts a change at once, however long the backlog, unless other changes have the workers', async () => {
  const step = fc.tuple(
    fc.constantFrom('backlog', 'backlog', 'resolve', 'reject', 'change'),
    fc.constantFrom(...'abcdef'),
  )
  await fc.assert(
    fc.asyncProperty(fc.integer({ min: 2, max: 4 }), fc.array(step, { size: 'medium' }), async (workers, steps) => {
      const { queue, running, finish } = manualQueue(workers)
      queue.start()
      for (const [action, key] of steps) {
        if (action === 'backlog') queue.add(key, action)
        else if (action !== 'change' && running.has(key)) await finish(key, action)
        await advance(30)
        if (action !== 'change') continue
        queue.add('edit')
        await advance(1)
        expect([...running.keys()]).toContain('edit')
        await finish('edit')
      }
      vi.clearAllTimers()
    }),
  )
})

it("keeps a worker from one namespace's flood of changes, for another's", async () => {
  const { queue, running } = manualQueue(8)
  queue.start()
  for (let index = 0; index < 20; index++) queue.add(`flood/${index}`)
  await advance(20)
  expect(running.size).toBe(7)
  queue.add('quiet/edit')
  await advance(1)
  expect(running.has('quiet/edit')).toBe(true)
})

it("gets to a namespace's backlog during another's flood of changes", async () => {
  const { queue, started, finish } = manualQueue(1)
  queue.add('flood/old', 'backlog')
  queue.add('quiet/retry', 'backlog')
  for (let index = 0; index < 20; index++) queue.add(`flood/${index}`)
  queue.start()
  await advance(1)
  while (started.length < 10) {
    await finish(started.at(-1))
    await advance(30)
  }
  expect(started.filter((key) => !/\d/.test(key))).toEqual(['quiet/retry'])
})
