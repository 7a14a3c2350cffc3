// A slice of `npm run fuzz`.
import { expect, it } from 'vitest'
import { generateResource } from '../../test/fuzz/resources.ts'
import { BASES } from '../../test/fuzz/samples.ts'
import { tryOffline } from '../../test/fuzz/trial.ts'

it('accepts or refuses each of 400 generated resources, and fails on none', async () => {
  const trials = []
  for (let index = 0; index < 400; index++)
    trials.push(await tryOffline(generateResource(Number(process.env.SEED ?? 1), index)))
  expect(trials.flatMap(({ fault }) => fault ?? [])).toEqual([])
  const accepted = trials.filter((trial) => trial.accepted).length
  expect([accepted > 50, accepted < 350]).toEqual([true, true])
})

it('renders a legacy Grafana beside a dashboard whose plugins do not parse, and refuses that dashboard', async () => {
  const dashboard = BASES.find(({ metadata }) => metadata.name === 'old-board')
  expect(await tryOffline({ ...dashboard, spec: { ...dashboard.spec, plugins: [null] } })).toEqual({ accepted: false })
})
