// Slices of `npm run faults` and `npm run fuzz`. Their operators are killed and their requests spoilt, so they have a sandbox of their own.
import { afterAll, beforeAll, describe, it } from 'vitest'
import { killAfterWrite } from './faults/faults/kills.ts'
import { lostReplies } from './faults/faults/requests.ts'
import { expiredVersions } from './faults/faults/watches.ts'
import { startRig } from './faults/rig.ts'
import { Run } from './faults/run.ts'
import { dapr } from './faults/scenarios/dapr.ts'
import { grafana } from './faults/scenarios/grafana.ts'
import { loki } from './faults/scenarios/loki.ts'
import { openTelemetry } from './faults/scenarios/opentelemetry.ts'
import { differences, stateOf } from './faults/state.ts'
import { stepsOf } from './faults/steps.ts'
import { generateResource } from './fuzz/resources.ts'
import { tryInSandbox } from './fuzz/sandbox.ts'

let rig

beforeAll(async () => {
  rig = await startRig()
})
afterAll(() => rig?.stop())

/** The creation and the first update. Each resolves to the result of a disturbed run. */
function brief(scenario) {
  // With this seed, the update moves a dashboard out of a folder that then has to go.
  const seed = scenario === grafana ? 2 : 1
  const options = { scenario, steps: stepsOf(scenario, seed).slice(0, 2), seed }
  let undisturbed
  return async (expect, fault) => {
    undisturbed ??= new Run({ rig, ...options }).perform()
    const { problems, outcomes: reference } = await undisturbed
    expect(problems).toEqual([])
    return new Run({ rig, ...options, reference, faults: [fault] }).perform()
  }
}

const RUNS = Object.fromEntries([loki, openTelemetry, grafana, dapr].map((each) => [each.name, brief(each)]))

describe.concurrent('a run', { timeout: 600_000 }, () => {
  it.for([
    ['loki', 'kill-after-write-3', killAfterWrite(3)],
    ['opentelemetry', 'expired-versions', expiredVersions],
    ['grafana', 'lost-replies', lostReplies],
    ['dapr', 'kill-after-write-4', killAfterWrite(4)],
  ])('of %s comes to the same with %s', async ([scenario, _, fault], { expect }) => {
    expect((await RUNS[scenario](expect, fault)).problems).toEqual([])
  })
})

// After the others, since its webhooks are for the whole cluster.
it('stores or refuses each of 20 generated resources, and comes to rest with a status', async ({ expect }) => {
  const resources = Array.from({ length: 20 }, (_, index) => [index, generateResource(1, index)])
  const results = []
  const { problems } = await tryInSandbox(rig, resources, (_, result) => results.push(result))
  expect([...problems, ...results.flatMap(({ fault }) => fault?.message ?? [])]).toEqual([])
  expect(results.filter(({ stored }) => stored).length).toBeGreaterThan(5)
})

describe('the comparison', () => {
  const secret = (ns, uid, password) => ({
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: 'admin', uid, labels: { in: ns }, annotations: { 'keelson.dev/generated': 'true' } },
    data: { password: btoa(password) },
  })
  const step = (ns, before, after) => ({ before: stateOf(ns, before, {}), after: stateOf(ns, after, {}) })
  const kept = step('one', [secret('one', 'a', 'fig')], [secret('one', 'a', 'fig')])
  const endingIn = (...after) => differences(kept, step('two', [secret('two', 'b', 'plum')], after))

  it('lets chance differ, and notices a key or an object that was replaced or lost', ({ expect }) => {
    expect(endingIn(secret('two', 'b', 'plum'))).toEqual([])
    expect(endingIn(secret('two', 'b', 'pear'))).toEqual([
      'Secret admin.data.password: was replaced, and should have stayed',
    ])
    expect(endingIn(secret('two', 'c', 'plum'))).toEqual(['Secret admin.uid: was replaced, and should have stayed'])
    expect(endingIn()).toContain('Secret admin.kind: expected "Secret", found nothing')
  })
})
