import { expect, it } from 'vitest'
import { isOutage } from './errors.ts'
import { inTransit } from './transit.ts'

const MIB = 2 ** 20
const read = (mib, until) =>
  inTransit(async (hold) => {
    hold(mib * MIB)
    await until
    return 'read'
  })

it('turns a large answer away while others fill the limit, but never a small one', async () => {
  let resolve
  const promise = new Promise((given) => {
    resolve = given
  })
  const slow = [33, 33, 33].map((mib) => read(mib, promise))
  const refusal = await read(2).catch((error) => error)
  expect([refusal.message, isOutage(refusal)]).toEqual([expect.stringContaining('limit of 96 MiB'), true])
  expect(await read(1)).toBe('read')

  resolve()
  await Promise.all(slow)
  expect(await read(40)).toBe('read')
})
