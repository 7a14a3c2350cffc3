import { expect } from 'vitest'
import { collectionPath } from '../../src/kube/client.ts'
import { Lease, Pod } from '../../src/kube/kinds.ts'
import { isRolledOut, isWorkload, WORKLOAD_KINDS } from '../../src/kube/workloads.ts'
import { eventually } from './cluster.ts'
import { keelson } from './process.ts'

/** Each is a field that the predecessor sets and Keelson does not. */
export const OLD_ANNOTATION = 'predecessor.test/hash'
export const OLD_VARIABLE = { name: 'SET_BY_PREDECESSOR', value: 'yes' }

const unmarked = (map = {}) =>
  Object.fromEntries(Object.entries(map).filter(([key]) => !key.startsWith('keelson.dev/')))

/** The same names, selectors and mounts as ours, with other hashes, another order and other text. */
function inOwnLayout(child) {
  const { metadata } = child
  Object.assign(metadata, { labels: unmarked(metadata.labels), annotations: unmarked(metadata.annotations) })
  if (child.kind === 'ConfigMap')
    for (const [key, text] of Object.entries(child.data ?? {}))
      if (/\.(yaml|ini)$/.test(key)) child.data[key] = `# in another layout\n${text}`
  if (!isWorkload(child)) return child
  const { template } = child.spec
  const hashes = Object.keys(template.metadata.annotations ?? {}).filter((key) => /hash|sha256|checksum/.test(key))
  for (const key of [...hashes, OLD_ANNOTATION])
    template.metadata.annotations = { ...template.metadata.annotations, [key]: 'f00d' }
  for (const container of template.spec.containers) container.env = [OLD_VARIABLE, ...(container.env ?? []).reverse()]
  return child
}

/** Plays a Go operator that leads under `lease`, so that Keelson leaves its kinds alone until `stop`. */
export async function predecessor(cluster, ns, { lease, manager = 'manager' }) {
  const { client } = cluster
  const spec = { holderIdentity: 'predecessor', leaseDurationSeconds: 600 }
  await ns.create(Lease, { metadata: { name: lease }, spec })
  await eventually(() =>
    expect(cluster.operatorLog()).toContainEqual(expect.objectContaining({ lease: `${ns.name}/${lease}` })),
  )

  return {
    /** Creates the children of `owner`, each as `adjust` leaves it, and waits for their pods. */
    async reconcile(owner, { inputs = [], flags = [], env, adjust = () => {} } = {}) {
      const input = JSON.stringify({ apiVersion: 'v1', kind: 'List', items: [owner, ...inputs] })
      const { code, stdout, stderr } = await keelson(['render', '-', '-o', 'json', ...flags], { input, env })
      expect(code, stderr).toBe(0)
      const { apiVersion, kind, metadata } = owner
      const reference = { apiVersion, kind, name: metadata.name, uid: metadata.uid, controller: true }
      for (const child of JSON.parse(stdout).items.map(inOwnLayout)) {
        // Only Keelson closes a stack by default.
        if (child.metadata.name.endsWith('-loki-allow-namespace')) continue
        adjust(child)
        const { namespace } = child.metadata
        child.metadata.ownerReferences = namespace && [reference]
        const childKind = await eventually(async () => (await client.discover(child)) ?? expect.fail(child.kind))
        const path = collectionPath(childKind, namespace)
        await client.transport.json({ method: 'POST', path, query: { fieldManager: manager }, body: child })
      }
    },
    stop: () => ns.patch(Lease, lease, { spec: { holderIdentity: '' } }),
  }
}

/** Each pod's UID by its name, once no rollout is under way. */
export function settledPods(ns) {
  return eventually(async () => {
    const workloads = (await Promise.all(WORKLOAD_KINDS.map((kind) => ns.list(kind)))).flat()
    expect(workloads.filter((workload) => !isRolledOut(workload)).map(({ metadata }) => metadata.name)).toEqual([])
    const pods = (await ns.list(Pod)).map(({ metadata }) => metadata)
    expect(pods.length).toBeGreaterThan(0)
    expect(pods.filter(({ deletionTimestamp }) => deletionTimestamp)).toEqual([])
    return Object.fromEntries(pods.map(({ name, uid }) => [name, uid]))
  })
}
