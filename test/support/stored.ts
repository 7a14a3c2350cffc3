/** Carries what Keelson has stored from one cluster into another. */

import { defaultControllers } from '../../src/install/manifests.ts'
import { ClusterRole, ClusterRoleBinding, Secret } from '../../src/kube/kinds.ts'
import { groupKind, keyOf } from '../../src/kube/objects.ts'
import { OPERATORS } from '../../src/operators/index.ts'

const CONTROLLERS = OPERATORS.filter(({ name }) => name !== 'dapr').flatMap(defaultControllers)
const KINDS = [
  ...new Map(CONTROLLERS.flatMap((one) => [one.for, ...one.owns]).map((kind) => [groupKind(kind), kind])).values(),
]
/** Kinds and names. */
const MADE_BY_KUBERNETES = ['ControllerRevision', 'PersistentVolumeClaim', 'default', 'kube-root-ca.crt']
export const RESOURCE_KINDS = CONTROLLERS.map((controller) => controller.for)

/** A namespace's resources and what they have led to, and the key that signs approvals. */
export async function storedIn({ client }, namespace) {
  const isOurs = ({ metadata }) => metadata.annotations?.['keelson.dev/owner']?.includes(`/${namespace}/`)
  const lists = KINDS.map(async (kind) => {
    if (MADE_BY_KUBERNETES.includes(kind.kind) || !(await client.discover(kind))) return []
    const { items } = await client.list(kind, { namespace })
    return items.filter((one) => isOurs(one) || (kind.namespaced && !MADE_BY_KUBERNETES.includes(one.metadata.name)))
  })
  const { data, ...key } = await client.get(Secret, { namespace: 'keelson-system', name: 'keelson-webhooks' })
  return [{ ...key, data: { 'approval.key': data['approval.key'] } }, ...(await Promise.all(lists)).flat()]
}

const withoutAddress = (object) =>
  object.kind === 'Service' && object.spec.clusterIP !== 'None'
    ? { ...object, spec: { ...object.spec, clusterIP: undefined, clusterIPs: undefined } }
    : object

/** As a backup tool restores them: with new UIDs, and with no owners, field managers or status. It has left out the ClusterRoles. */
export async function restore({ client }, objects) {
  for (const { status: _, ...object } of objects.filter(
    ({ kind }) => ![ClusterRole.kind, ClusterRoleBinding.kind].includes(kind),
  )) {
    const { name, namespace, labels, annotations, finalizers } = object.metadata
    const metadata = { name, namespace, labels, annotations, finalizers }
    await client.create(await client.discover(object), withoutAddress({ ...object, metadata }), {
      fieldManager: 'restore',
    })
  }
}

/** As they were, but for their UIDs, which the server chooses. */
export async function replay({ client }, objects) {
  const uids = new Map()
  const ownerOf = ({ metadata }) =>
    objects.find((one) => one.metadata.uid === metadata.labels?.['keelson.dev/owner-uid'])
  const depthOf = (object) => (ownerOf(object) ? 1 + depthOf(ownerOf(object)) : 0)
  for (const recorded of objects.toSorted((a, b) => depthOf(a) - depthOf(b))) {
    const text = JSON.stringify(recorded).replace(
      /[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/g,
      (uid) => uids.get(uid) ?? uid,
    )
    const { status, ...object } = JSON.parse(text)
    const { uid, resourceVersion: _, managedFields, generation, ...metadata } = object.metadata
    const kind = await client.discover(object)
    const made = await client.create(kind, withoutAddress({ ...object, metadata }))
    uids.set(uid, made.metadata.uid)
    if (managedFields) await client.patch(kind, metadata, { metadata: { managedFields } })
    if (!status || !RESOURCE_KINDS.some((one) => groupKind(one) === groupKind(object))) continue
    const observed = JSON.stringify(status).replaceAll(`"observedGeneration":${generation}`, '"observedGeneration":1')
    await client.patch(kind, metadata, { status: JSON.parse(observed) }, { subresource: 'status' })
  }
}

export const idOf = (object) => `${object.kind} ${keyOf(object.metadata)}`
