import fc from 'fast-check'
import { expect, it } from 'vitest'
import { Locks } from './locks.ts'

it('never runs exclusive work beside other work on its name, and runs all of it, whatever fails', async () => {
  const request = fc.record({
    name: fc.constantFrom('a', 'b'),
    mode: fc.constantFrom('shared', 'exclusive'),
    fails: fc.boolean(),
  })
  await fc.assert(
    fc.asyncProperty(fc.scheduler(), fc.array(request), async (scheduler, requests) => {
      const locks = new Locks()
      const running = new Set()
      const overlaps = []
      const results = requests.map(async (asked) => {
        await scheduler.schedule(Promise.resolve())
        return locks[asked.mode](asked.name, async () => {
          overlaps.push(
            ...[...running].filter(({ name, mode }) => name === asked.name && [mode, asked.mode].includes('exclusive')),
          )
          running.add(asked)
          await scheduler.schedule(Promise.resolve())
          running.delete(asked)
          if (asked.fails) throw new Error('failed')
        })
      })
      const ended = await scheduler.waitFor(Promise.allSettled(results))
      expect(overlaps).toEqual([])
      expect(ended.map(({ status }) => status === 'rejected')).toEqual(requests.map(({ fails }) => fails))
    }),
  )
})
