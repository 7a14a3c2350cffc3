import { mkdir, readFile } from 'node:fs/promises'
import { join } from 'node:path'
import * as z from 'zod'
import { MutatingWebhookConfiguration, make, type WebhookConfiguration } from '../src/kube/kinds.ts'
import { readManifests } from '../src/kube/manifests.ts'
import type { KubeObject } from '../src/kube/objects.ts'
import { parseYaml } from '../src/kube/yaml.ts'
import { createCa, issueCertificate } from '../src/runtime/certificates/pki.ts'
import { freePort, LOOPBACK } from '../src/sandbox/control-plane.ts'
import type { Sandbox } from '../src/sandbox/sandbox.ts'

const peerSchema = z.strictObject({
  name: z
    .string()
    .regex(/^(?!keelson|(floor|peers)$)[\w.-]+$/, 'must be one word, not floor or peers, and not begin with keelson'),
  serves: z.enum(['collectors', 'lokistacks', 'dashboards', 'pods']).optional(),
  command: z.array(z.string()).min(1),
  env: z.record(z.string(), z.string()).default({}),
  manifests: z.array(z.string()).default([]),
})

/** Another operator, to be given the same work. */
export interface Peer extends Omit<z.output<typeof peerSchema>, 'manifests'> {
  objects: KubeObject[]
}

export type Program = Pick<Peer, 'name' | 'command' | 'env'>

export async function readPeers(file: string): Promise<Peer[]> {
  const { data, error } = z.array(peerSchema).safeParse(parseYaml(await readFile(file, 'utf8')))
  if (error) throw new Error(`${file}: ${z.prettifyError(error)}`)
  return Promise.all(
    data.map(async ({ manifests, ...peer }) => ({
      ...peer,
      objects: (await readManifests(manifests)).map(({ object }) => object),
    })),
  )
}

/** Registers the webhook of a peer that serves pods. Its path and its certificate are where controller-runtime has them. */
export async function withPodWebhook(peer: Peer, { admin, dir }: Sandbox): Promise<Program> {
  if (peer.serves !== 'pods') return peer
  const ca = await createCa({ commonName: peer.name, days: 1 })
  const { cert, key } = await issueCertificate(ca, { commonName: peer.name, hosts: [LOOPBACK], days: 1 })
  const TMPDIR = dir.internal(peer.name)
  const folder = join(TMPDIR, 'k8s-webhook-server', 'serving-certs')
  await mkdir(folder, { recursive: true })
  dir.write(join(folder, 'tls.crt'), cert)
  dir.write(join(folder, 'tls.key'), key)
  const port = String(await freePort())
  const webhooks: WebhookConfiguration['webhooks'] = [
    {
      name: 'pods.bench.keelson.dev',
      clientConfig: { url: `https://${LOOPBACK}:${port}/mutate-v1-pod`, caBundle: btoa(ca.cert) },
      rules: [{ apiGroups: [''], apiVersions: ['v1'], resources: ['pods'], operations: ['CREATE'] }],
      failurePolicy: 'Ignore',
      sideEffects: 'None',
      admissionReviewVersions: ['v1'],
    },
  ]
  await admin.create(MutatingWebhookConfiguration, make(MutatingWebhookConfiguration, { name: 'peer' }, { webhooks }))
  return { ...peer, command: peer.command.map((word) => word.replace('$PORT', port)), env: { ...peer.env, TMPDIR } }
}
