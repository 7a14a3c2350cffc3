// A workload, its pods and the census come by three watches, any of which may be behind the others.
import { expect, it } from 'vitest'
import { setStamp, stampsOf } from '../injection/stamps.ts'
import { advance, RESTART_ANNOTATION, stillBehind } from './restart.ts'

const SINCE = '2030-01-01T00:00:00.000Z'
const SOURCE = 'Instrumentation/shop/agents'
const MARKED = { [RESTART_ANNOTATION]: `${SOURCE} at ${SINCE}` }
const workload = { kind: 'StatefulSet', namespace: 'shop', name: 'till' }
const restart = { ...workload, state: 'Restarting', since: SINCE, tries: 1 }

const rolledOut = {
  apiVersion: 'apps/v1',
  kind: 'StatefulSet',
  metadata: { namespace: 'shop', name: 'till', generation: 2 },
  spec: { replicas: 1, template: { metadata: { annotations: MARKED } } },
  status: { observedGeneration: 2, replicas: 1, readyReplicas: 1, updatedReplicas: 1 },
}

function pod(effect, annotations) {
  const ownerReferences = [{ kind: 'StatefulSet', name: 'till', controller: true }]
  const metadata = { name: 'till-0', annotations, ownerReferences, creationTimestamp: SINCE }
  setStamp(metadata, 'java', { source: SOURCE, revision: effect.repeat(16), effect: effect.repeat(16) })
  const conditions = [{ type: 'Ready', status: 'True', lastTransitionTime: SINCE }]
  return { metadata, status: { phase: 'Running', conditions } }
}

const [OLD, NEW, UNCHANGED] = [pod('a'), pod('b', MARKED), pod('a', MARKED)]

function staleIn({ metadata }) {
  const stamps = stampsOf(metadata)
  return { workload, pods: [{ name: metadata.name, state: 'stale', stamps, own: stamps }] }
}

/** A minute after the restart began, with these pods to be seen. */
function seeing(...pods) {
  return {
    resource: { kind: 'Instrumentation', metadata: { namespace: 'shop', name: 'agents' }, spec: {} },
    context: { now: new Date(Date.parse(SINCE) + 60_000), list: async () => pods, wakeAt() {}, patch() {} },
  }
}

const advanceWith = (counted, subject) =>
  advance(restart, { live: rolledOut, group: staleIn(counted), mayRestart: async () => true }, subject)

it('goes on watching a restart whose new pods it has yet to see', async () => {
  expect(await advanceWith(OLD, seeing(OLD))).toBe(restart)
  expect(await advanceWith(OLD, seeing())).toBe(restart)
})

it('ends a restart although the census still has the earlier pod of the same name', async () => {
  expect(await advanceWith(OLD, seeing(NEW))).toBeUndefined()
})

it('tries again if a new pod is as far behind as the old one', async () => {
  expect(await advanceWith(UNCHANGED, seeing(UNCHANGED))).toMatchObject({ state: 'Restarting', tries: 2 })
})

it('takes no pod of an earlier template for a reason to restart', async () => {
  expect(await stillBehind(rolledOut, staleIn(OLD), seeing(OLD))).toBeUndefined()
  expect(await stillBehind(rolledOut, staleIn(UNCHANGED), seeing(UNCHANGED))).toMatchObject({ name: 'till-0' })
})
