import { expect, it } from 'vitest'
import { stampConditions, truncate } from './conditions.ts'

it('moves the transition time with the status alone', () => {
  const stated = (status, message) => [{ type: 'Ready', status, reason: 'Because', message }]
  const first = stampConditions(stated('False', 'a'), [], 1, new Date('2030-01-01T00:00:00.900Z'))
  const reworded = stampConditions(stated('False', 'b'), first, 2, new Date('2030-01-02'))
  expect(reworded).toMatchObject([{ message: 'b', observedGeneration: 2, lastTransitionTime: '2030-01-01T00:00:00Z' }])
  expect(stampConditions(stated('True', 'b'), reworded, 2, new Date('2030-01-03'))).toMatchObject([
    { lastTransitionTime: '2030-01-03T00:00:00Z' },
  ])
})

it('cuts a message between characters', () => {
  expect(truncate('aé😀😀', 9)).toBe('aé...')
  expect(truncate('aé😀', 7)).toBe('aé😀')
})
