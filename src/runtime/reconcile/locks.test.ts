import { setImmediate } from 'node:timers/promises'
import { expect, it } from 'vitest'
import { Locks } from './locks.ts'

it('lets one reconcile have a key at a time, even if one that waits gives up', async () => {
  const controller = {}
  const [first, second, third, other] = [1, 2, 3, 4].map(() => new Locks(controller))
  const [{ signal }, givingUp] = [new AbortController(), new AbortController()]
  await first.acquire('a', signal)
  await first.acquire('a', signal)
  await other.acquire('b', signal)

  const abandoned = second.acquire('a', givingUp.signal)
  let isThirdsTurn = false
  const turn = third.acquire('a', signal).then(() => {
    isThirdsTurn = true
  })
  givingUp.abort()
  await expect(abandoned).rejects.toThrow('aborted')
  second.release()
  await setImmediate()
  expect(isThirdsTurn).toBe(false)
  first.release()
  await turn
})
