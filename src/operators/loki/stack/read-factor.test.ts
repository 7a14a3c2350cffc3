import { expect, it } from 'vitest'
import { NOW, RULES_ON, reconcileLoki, rolled } from '../../../../test/support/render-loki.ts'

const at = (factor, earlier, hours = 0) =>
  reconcileLoki(
    { ...RULES_ON, replication: { factor }, template: { ingester: { replicas: 5 } } },
    { live: earlier?.children, now: new Date(NOW.getTime() + hours * 3_600_000) },
  )
const readFactors = ({ components, container }) =>
  components.flatMap((name) =>
    container(name).args.flatMap((arg) => (arg.includes('replication-factor') ? `${name} ${arg.at(-1)}` : [])),
  )

it('has queries keep the old factor until the lines written at it are in the bucket', async () => {
  const raised = await at(2, await at(1))
  expect(raised.config().ingester.lifecycler.ring.replication_factor).toBe(2)
  expect(readFactors(raised)).toEqual(['querier 1', 'ruler 1'])
  expect(raised.wakeAt).toEqual(new Date('2026-03-10T16:00:00Z'))

  const meanwhile = await at(2, raised, 3.9)
  expect(rolled(raised, meanwhile)).toEqual([])
  const later = await at(2, meanwhile, 4)
  expect([readFactors(later), rolled(meanwhile, later)]).toEqual([[], ['querier', 'ruler']])
})

it('keeps the lowest factor through a second raise, and none after a revert', async () => {
  const raised = await at(2, await at(1))
  expect(readFactors(await at(4, await at(4, raised, 2), 5))).toEqual(['querier 1', 'ruler 1'])
  expect(readFactors(await at(1, raised))).toEqual([])
})

it.each([
  [2, 3],
  [3, 1],
  [2, 2],
])('needs nothing from factor %i to %i', async (before, after) => {
  expect(readFactors(await at(after, await at(before)))).toEqual([])
})
