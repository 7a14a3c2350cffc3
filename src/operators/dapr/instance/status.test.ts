import { expect, it } from 'vitest'
import { inUpstreamWords, NO_WORKLOADS } from './status.ts'

it.each([
  [NO_WORKLOADS, { status: 'True', reason: 'Ready', message: 'Applied' }],
  ['InvalidValues', { reason: 'Failure' }],
])('says whether the chart was applied when it is stalled by %s', (reason, Reconciled) => {
  expect(inUpstreamWords({ state: 'stalled', failure: { reason } }, { applied: 'Applied' })).toEqual({
    phase: 'Error',
    conditions: { Ready: { reason: 'Failure' }, Reconciled },
  })
})
