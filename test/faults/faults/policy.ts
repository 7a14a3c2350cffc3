import { once } from 'node:events'
import https from 'node:https'
import { json } from 'node:stream/consumers'
import { createPatch } from 'rfc6902'
import { isRecord } from '../../../src/kube/json.ts'
import { ConfigMap, MutatingWebhookConfiguration } from '../../../src/kube/kinds.ts'
import { describe } from '../../../src/kube/objects.ts'
import { createCa, issueCertificate } from '../../../src/runtime/certificates/pki.ts'

const [MARK, MIRROR, AGENT] = ['policy.test/checked', 'mirror.test/', 'policy-agent']

/** What the user writes into each kind's spec, and the policy puts right. */
const FORBIDDEN = 'forbidden'
const FIELDS = {
  TelemetryStack: 'storageClassName',
  LokiStack: 'storageClassName',
  OpenTelemetryCollector: 'serviceAccount',
  Grafana: 'version',
}

/**
 * A mutating webhook, later in order than ours, corrects the user's specs and edits every child. Apart from its own edits, all has
 * to be as if the user had written the corrected specs and there were no policy.
 */
export const policyWebhook = {
  name: 'policy-webhook',
  async start(run, tally) {
    const allowed = new Map()
    await servePolicy(run, ({ object, operation }) => {
      const edited = edit(structuredClone(object), operation)
      const field = FIELDS[object.kind]
      if (field && object.spec[field] === FORBIDDEN) edited.spec[field] = allowed.get(describe(object))
      const patch = createPatch(object, JSON.parse(JSON.stringify(edited)))
      if (patch.length > 0) tally.strikes++
      return patch
    })
    return {
      apply(object, pass) {
        const field = FIELDS[object.kind]
        if (!field) return pass()
        allowed.set(describe(object), object.spec[field])
        object.spec = { ...object.spec, [field]: FORBIDDEN }
        return pass()
      },
      observe: async (pass) => withoutEdits(await pass()),
    }
  },
}

/** What policy engines commonly do: annotate, move images to a mirror, add an agent and a toleration, label volumes. */
function edit(object, operation) {
  const mark = (holder, map) => {
    holder.metadata = { ...holder.metadata, [map]: { ...holder.metadata?.[map], [MARK]: 'yes' } }
  }
  mark(object, 'annotations')
  if (object.apiVersion !== 'apps/v1') return object
  const { template, volumeClaimTemplates = [] } = object.spec
  const pod = template.spec
  mark(template, 'labels')
  if (!pod.containers.some(({ name }) => name === AGENT)) pod.containers.push({ name: AGENT, image: AGENT })
  if (!pod.tolerations?.some(({ key }) => key === AGENT))
    pod.tolerations = [...(pod.tolerations ?? []), { key: AGENT, operator: 'Exists' }]
  for (const container of pod.containers) container.image = MIRROR + container.image.replace(MIRROR, '')
  if (operation === 'CREATE') for (const claim of volumeClaimTemplates) mark(claim, 'labels')
  return object
}

/** A list or a map that has nothing but the policy's goes too. */
function withoutEdits(value) {
  if (typeof value === 'string') return value.replace(MIRROR, '')
  if (typeof value !== 'object' || value === null) return value
  const entries = Object.entries(value)
  const kept = entries
    .filter(([key, item]) => key !== MARK && item?.name !== AGENT && item?.key !== AGENT)
    .map(([key, item]) => [key, withoutEdits(item)])
    .filter(([, item]) => item !== undefined)
  if (kept.length === 0 && entries.length > 0) return undefined
  return isRecord(value) ? Object.fromEntries(kept) : kept.map(([, item]) => item)
}

async function servePolicy(run, patchFor) {
  const ca = await createCa({ commonName: 'policy', days: 1 })
  const tls = await issueCertificate(ca, { commonName: 'policy', hosts: ['127.0.0.1'], days: 1 })
  const server = https.createServer({ ...tls, keepAliveTimeout: 0 }, async (incoming, outgoing) => {
    const { apiVersion, kind, request } = await json(incoming)
    const patch = Buffer.from(JSON.stringify(patchFor(request))).toString('base64')
    const response = { uid: request.uid, allowed: true, patchType: 'JSONPatch', patch }
    outgoing.end(JSON.stringify({ apiVersion, kind, response }))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const webhook = {
    name: 'policy.example.test',
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
    clientConfig: { url: `https://127.0.0.1:${server.address().port}`, caBundle: btoa(ca.cert) },
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': run.name } },
    rules: run.kinds
      .filter(({ namespaced }) => namespaced)
      .map(({ apiVersion, plural }) => {
        const [version, group = ''] = apiVersion.split('/').reverse()
        return { apiGroups: [group], apiVersions: [version], resources: [plural], operations: ['CREATE', 'UPDATE'] }
      }),
  }
  const kind = MutatingWebhookConfiguration
  const created = await run.ns.create(kind, { metadata: { name: `zz-${run.name}` }, webhooks: [webhook] })
  run.atEnd(async () => {
    await run.client.delete(kind, created)
    server.closeAllConnections()
    server.close()
  })
  const probe = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace: run.name, name: 'probe' } }
  await run.until(
    'the policy',
    async () => (await run.client.create(ConfigMap, probe, { dryRun: true })).metadata.annotations,
  )
}
