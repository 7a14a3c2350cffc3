import { text } from 'node:stream/consumers'
import { onTestFinished } from 'vitest'
import { MutatingWebhookConfiguration } from '../../src/kube/kinds.ts'
import { createCa, issueCertificate } from '../../src/runtime/certificates/pki.ts'
import { eventually } from './eventually.ts'
import { serve } from './grafana.ts'

/** A policy webhook for one namespace. Its name puts it after Keelson's. Resolves once it patches `probe`. */
export async function policyWebhook(cluster, ns, { apiGroups, resources, operations }, patch, probe) {
  const ca = await createCa({ commonName: 'policy', days: 1 })
  const url = await serve(
    async (request, response) => {
      const {
        apiVersion,
        kind,
        request: { uid, object },
      } = JSON.parse(await text(request))
      const answer = { uid, allowed: true, patchType: 'JSONPatch', patch: btoa(JSON.stringify(patch(object))) }
      response.end(JSON.stringify({ apiVersion, kind, response: answer }))
    },
    await issueCertificate(ca, { commonName: 'policy', hosts: ['127.0.0.1'], days: 1 }),
  )
  const webhook = {
    name: 'policy.example.test',
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
    clientConfig: { url, caBundle: btoa(ca.cert) },
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': ns.name } },
    rules: [{ apiGroups, apiVersions: ['*'], resources, operations }],
  }
  const kind = MutatingWebhookConfiguration
  const created = await ns.create(kind, { metadata: { name: `zz-${ns.name}` }, webhooks: [webhook] })
  onTestFinished(() => cluster.client.delete(kind, created))
  await eventually(probe)
}
