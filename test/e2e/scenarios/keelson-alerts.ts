import { readFileSync } from 'node:fs'
import { expect } from 'vitest'
import { Deployment, Lease, make, ValidatingWebhookConfiguration } from '../../../src/kube/kinds.ts'
import { parseManifests } from '../../../src/kube/manifests.ts'
import { Collector } from '../../../src/operators/opentelemetry/api/collector.ts'
import { admissionPath } from '../../../src/runtime/webhooks/paths.ts'
import { ROOT } from '../../support/process.ts'
import { watchAlerts } from '../programs/alerts.ts'
import { collector } from '../programs/collector.ts'
import { lokiStack } from '../programs/loki.ts'
import { PROMETHEUS_IMAGES, startPrometheus } from '../programs/prometheus.ts'
import { startToolbox } from '../programs/toolbox.ts'

const FILE = `${ROOT}deploy/monitoring/prometheus.yaml`
const [MONITOR, RULE] = parseManifests(readFileSync(FILE, 'utf8'), FILE).map(({ object }) => object)

const heldByAnother = { spec: { holderIdentity: 'another', leaseDurationSeconds: 3600 } }

export default {
  shows: "Keelson's own alerts pass promtool, and each fires when its cause is produced",
  images: PROMETHEUS_IMAGES,

  async run(run) {
    const { ns, keelson } = run
    const monitoring = await run.namespace()
    const toolbox = await startToolbox(run, monitoring)
    const prometheus = await startPrometheus(run, monitoring, toolbox, [keelson.ns])
    await keelson.ns.apply(MONITOR)
    await prometheus.reloaded(async () => expect(await prometheus.query('up{job="keelson"} == 1')).toHaveLength(2))
    const alerts = await watchAlerts(run, monitoring, prometheus, RULE.spec)

    // The namespace has no Secret for the stack's bucket.
    await alerts.fire(
      {
        KeelsonResourceNotReady: { kind: 'LokiStack', namespace: ns.name, name: 'logs' },
        KeelsonResourceStalled: { kind: 'LokiStack', name: 'logs', reason: 'MissingObjectStorageSecret' },
      },
      { cause: () => ns.apply(lokiStack(run)) },
    )

    const webhook = admissionPath('validate', Collector)
    const notAReview = { json: {}, rejectUnauthorized: false }
    await alerts.fire(
      { KeelsonWebhookFails: { webhook } },
      { keepUp: () => toolbox.request(`https://${keelson.ns.host('keelson')}${webhook}`, notAReview) },
    )

    const controller = 'opentelemetrycollector'
    await alerts.fire(
      { KeelsonReconcileErrors: { controller }, KeelsonFallsBehind: { controller } },
      { cause: () => stallChildren(run, ns, toolbox) },
    )

    await alerts.fire(
      { KeelsonWaitsForOldOperator: { operator: 'opentelemetry' } },
      { cause: () => ns.create(Lease, make(Lease, { name: '9f7554c3.opentelemetry.io' }, heldByAnother)) },
    )

    run.defer(() => keelson.ns.patch(Lease, 'keelson', { spec: { holderIdentity: '' } }))
    await alerts.fire(
      { KeelsonHasNoLeader: { name: 'keelson' } },
      { cause: () => keelson.ns.patch(Lease, 'keelson', heldByAnother) },
    )

    const scale = (replicas) => keelson.ns.patch(Deployment, 'keelson', { spec: { replicas } })
    run.defer(() => scale(2))
    await alerts.fire({ KeelsonDown: {} }, { cause: () => scale(0) })
    alerts.expectAllFired(['DaprCertificateEnds'])
  },
}

/** Many collectors, and a policy webhook that lets each write of their ConfigMaps time out. */
async function stallChildren(run, ns, toolbox) {
  const webhook = {
    name: 'silent.e2e.keelson.dev',
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
    timeoutSeconds: 4,
    clientConfig: { service: toolbox.silent },
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': ns.name } },
    rules: [{ apiGroups: [''], apiVersions: ['v1'], resources: ['configmaps'], operations: ['CREATE'] }],
  }
  const kind = ValidatingWebhookConfiguration
  const created = await run.client.create(kind, make(kind, { name: ns.name }, { webhooks: [webhook] }))
  run.defer(() => run.client.delete(kind, created))
  await ns.apply(Array.from({ length: 80 }, (_, index) => collector(`c${index}`, { signal: 'logs', mode: 'sidecar' })))
}
