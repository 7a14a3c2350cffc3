import { expect, it } from 'vitest'
import { FairLine } from './fair-line.ts'

it('gives namespaces turns, and passes over a key that may not run', () => {
  const line = new FairLine()
  for (const key of ['flood/1', 'flood/2', 'flood/2', 'flood/3', 'flood/4', 'shop/1', 'yard/1', 'shop/2']) line.add(key)
  line.delete('flood/4')
  const taken = Array.from({ length: 6 }, () => line.take((key) => key !== 'flood/1'))
  expect([taken, line.size]).toEqual([['flood/2', 'shop/1', 'yard/1', 'flood/3', 'shop/2', undefined], 1])
})
