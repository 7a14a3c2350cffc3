import { expect, it, onTestFinished, vi } from 'vitest'
import { turn } from './turns.ts'

it('goes round the namespaces, with a pass of the event loop between any two turns', async () => {
  const order = []
  const step = async (namespace) => {
    await turn(namespace)
    order.push(namespace)
    setImmediate(() => order.push('loop'))
  }
  await Promise.all(['a', 'a', 'a', 'b'].map(step))
  expect(order.slice(0, 7)).toEqual(['a', 'loop', 'b', 'loop', 'a', 'loop', 'a'])
})

it('rests a namespace for as long as its step took, and serves the others meanwhile', async () => {
  vi.useFakeTimers({ toFake: ['setTimeout'] })
  onTestFinished(() => vi.useRealTimers())
  const order = []
  await turn('slow')
  vi.spyOn(performance, 'now').mockReturnValueOnce(performance.now() + 500)
  vi.spyOn(process, 'cpuUsage').mockReturnValueOnce({ user: 500_000, system: 0 })
  const slow = turn('slow').then(() => order.push('slow'))
  for (let steps = 0; steps < 3; steps++) await turn('quick').then(() => order.push('quick'))
  vi.advanceTimersByTime(500)
  await slow
  expect(order).toEqual(['quick', 'quick', 'quick', 'slow'])
})
