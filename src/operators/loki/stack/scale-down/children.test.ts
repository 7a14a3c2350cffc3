import { describe, expect, it } from 'vitest'
import { manifest, reconcileLoki } from '../../../../../test/support/render-loki.ts'

const ONE = { size: '1x.demo' }
const three = (await reconcileLoki({ ...ONE, template: { ingester: { replicas: 3 } } })).workload('ingester')
const live = (metadata) => ({ ...three, metadata: { ...three.metadata, namespace: 'farm', ...metadata } })

const at = (seconds) => ({ creationTimestamp: new Date(seconds * 1000).toISOString() })
const pod = (ordinal, status, metadata = at(0)) =>
  manifest('v1', 'Pod', `orchard-ingester-${ordinal}`, {
    metadata: { labels: three.metadata.labels, ...metadata },
    status,
  })
const claim = (volumeName) =>
  manifest('v1', 'PersistentVolumeClaim', 'wal-orchard-ingester-2', { metadata: at(0), spec: { volumeName } })
const RUNNING = [pod(2, { phase: 'Running' }), claim('disk')]
const PENDING = { phase: 'Pending' }

const reconcile = (others, options) => reconcileLoki(ONE, { live: [live()], others, ...options })
const replicas = async (...args) => (await reconcile(...args)).workload('ingester').spec.replicas

describe('an ingester that is to go', () => {
  it.each([
    ['has neither pod nor claim', []],
    ['has a claim that was never bound', [pod(2, PENDING, at(600)), claim()]],
    ['has never started on its new claim', [pod(2, PENDING, at(1)), claim('disk')]],
  ])('goes at once if it %s', async (_, others) => expect(await replicas(others)).toBe(2))

  it.each([
    ['runs', RUNNING],
    ['has a claim and no pod', [claim('disk')]],
    ['is pending on an older claim', [pod(2, PENDING, at(600)), claim('disk')]],
    [
      'is pending after it has run',
      [pod(2, { ...PENDING, containerStatuses: [{ lastState: { terminated: {} } }] }), claim('disk')],
    ],
  ])('stays if it %s', async (_, others) => expect(await replicas(others)).toBe(3))

  it.each([
    ['do not show it', []],
    ['show it pending', [pod(2, PENDING, at(1)), claim('disk')]],
  ])('stays if it runs, although the caches %s', async (_, cached) => {
    expect(await replicas(RUNNING, { cached })).toBe(3)
  })

  it('stays while its StatefulSet is being replaced, although the cache has only the first pod', async () => {
    const first = pod(0, { phase: 'Running' })
    expect(await replicas([first, pod(1, { phase: 'Running' }), ...RUNNING], { live: [], cached: [first] })).toBe(3)
  })

  it('stays while its StatefulSet is being replaced', async () => {
    expect(await replicas(RUNNING, { live: [] })).toBe(3)
    expect(await replicas([pod(2, {}, { deletionTimestamp: 'now' })], { live: [] })).toBe(1)
  })

  it('goes without a flush if an annotation names it, which must not be left there', async () => {
    const metadata = { annotations: { 'loki.keelson.dev/skip-flush': 'orchard-ingester-2, orchard-ingester-0' } }
    const { workload, warnings } = await reconcile(RUNNING, { metadata })
    expect(workload('ingester').spec.replicas).toBe(2)
    expect(warnings).toContainEqual(expect.stringContaining('remove orchard-ingester-0, which is not leaving'))
  })

  it("is not held back against an autoscaler, whose count would never become the spec's", async () => {
    const managedFields = [{ manager: 'keda', subresource: 'scale', fieldsV1: { 'f:spec': { 'f:replicas': {} } } }]
    const { workload, warnings } = await reconcile(RUNNING, { live: [live({ managedFields })] })
    expect(workload('ingester').spec.replicas).toBe(1)
    expect(warnings).toContainEqual(expect.stringContaining('removes ingesters without a flush'))
  })

  it('ends the hold of a takeover with a template that reaches no pod', async () => {
    const { workload } = await reconcile(RUNNING, { live: [live({ annotations: { 'keelson.dev/held': 'abc' } })] })
    const { replicas, template, updateStrategy } = workload('ingester').spec
    expect([replicas, updateStrategy.rollingUpdate.partition]).toEqual([3, 3])
    expect(template).not.toEqual(three.spec.template)
  })
})
