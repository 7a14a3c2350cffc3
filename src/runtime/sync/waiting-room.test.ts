import fc from 'fast-check'
import { expect, it } from 'vitest'
import { WaitingRoom } from './waiting-room.ts'

const SEATS = { all: 4, sure: 1 }
const GROUPS = ['a', 'b', 'c']

it('keeps to its seats, and lets everybody in at last', () => {
  const step = fc.tuple(fc.nat(20), fc.constantFrom(...GROUPS, 'leaves'))
  fc.assert(
    fc.property(fc.array(step, { maxLength: 80, size: 'max' }), (steps) => {
      const [seated, outside] = [new Set(), new Set()]
      const seat = (member) => outside.delete(member) && seated.add(member)
      const room = new WaitingRoom(seat, SEATS)
      const leave = (member) => {
        for (const set of [seated, outside]) set.delete(member)
        room.leave(member)
      }
      for (const [member, group] of steps) {
        if (group === 'leaves') leave(member)
        else if (outside.add(member) && room.enter(member, group)) seat(member)
        expect(seated.size).toBeLessThanOrEqual(SEATS.all + GROUPS.length * SEATS.sure)
      }
      for (const member of seated) leave(member)
      expect([...outside]).toEqual([])
    }),
  )
})

it('has a seat for a group that finds the others have taken all', () => {
  const room = new WaitingRoom(() => {}, SEATS)
  expect([1, 2, 3, 4, 5].map((member) => room.enter(member, 'flood'))).toEqual([true, true, true, true, false])
  expect([6, 7].map((member) => room.enter(member, 'quiet'))).toEqual([true, false])
})
