import { expect, it } from 'vitest'
import { diceFor } from '../../../../test/faults/dice.ts'
import { SignIns } from './sign-ins.ts'

it('G16: allows fewer than five failures in any five minutes, and keeps trying', () => {
  const dice = diceFor(1, 'sign-ins')
  const signIns = new SignIns()
  const failures = []
  for (let now = 0, password = 0; now < 3_600_000; now += dice.chance(0.5) ? 100 : 5000) {
    if (dice.chance(0.05)) password++
    const signIn = { account: 'admin', attempt: String(password) }
    if (!signIns.mayTry(signIn, now)) continue
    signIns.noteFailure(signIn, now)
    failures.push(now)
  }
  expect(failures.length).toBeGreaterThan(24)
  expect(failures.filter((at, index) => failures[index + 4] - at < 300_000)).toEqual([])
})
