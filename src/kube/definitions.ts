import { dig } from './json.ts'
import { CustomResourceDefinition } from './kinds.ts'
import { groupKind, isKind, isSameType, type Kind, type KubeObject, type TypeName } from './objects.ts'

function listAt(object: KubeObject, ...keys: string[]): unknown[] {
  const list = dig(object, ...keys)
  return Array.isArray(list) ? list : []
}

/**
 * A kind for each version that a CRD serves, and none for any other object.
 *
 * @example const kinds = context.existing(CustomResourceDefinition).flatMap(kindsDefinedBy)
 */
export function kindsDefinedBy(object: KubeObject): Kind[] {
  if (!isKind(CustomResourceDefinition, object)) return []
  return listAt(object, 'spec', 'versions')
    .filter((version) => dig(version, 'served'))
    .map((version) => ({
      apiVersion: `${dig(object.spec, 'group')}/${dig(version, 'name')}`,
      kind: String(dig(object.spec, 'names', 'kind')),
      plural: String(dig(object.spec, 'names', 'plural')),
      namespaced: dig(object.spec, 'scope') === 'Namespaced',
    }))
}

function conditionOf(crd: KubeObject, type: string): unknown {
  return listAt(crd, 'status', 'conditions').find((condition) => dig(condition, 'type') === type)
}

export const ESTABLISHED = { conditions: [{ type: 'Established', status: 'True' }] }

/**
 * Whether the API server serves a CRD's kinds by now.
 *
 * @example const served = context.existing(CustomResourceDefinition).filter(isEstablished)
 */
export function isEstablished(crd: KubeObject): boolean {
  return dig(conditionOf(crd, 'Established'), 'status') === 'True'
}

/** Why a CRD will not be established, if another has taken one of its names. */
export function nameConflict(crd: KubeObject): string | undefined {
  const accepted = conditionOf(crd, 'NamesAccepted')
  return dig(accepted, 'status') === 'False' ? String(dig(accepted, 'message')) : undefined
}

/** Those of Kubernetes itself that a chart has reason to contain. */
const CLUSTER_SCOPED = new Set([
  'APIService.apiregistration.k8s.io',
  'CSIDriver.storage.k8s.io',
  'ClusterRole.rbac.authorization.k8s.io',
  'ClusterRoleBinding.rbac.authorization.k8s.io',
  'CustomResourceDefinition.apiextensions.k8s.io',
  'FlowSchema.flowcontrol.apiserver.k8s.io',
  'IngressClass.networking.k8s.io',
  'MutatingWebhookConfiguration.admissionregistration.k8s.io',
  'Namespace',
  'PersistentVolume',
  'PriorityClass.scheduling.k8s.io',
  'PriorityLevelConfiguration.flowcontrol.apiserver.k8s.io',
  'RuntimeClass.node.k8s.io',
  'StorageClass.storage.k8s.io',
  'ValidatingAdmissionPolicy.admissionregistration.k8s.io',
  'ValidatingAdmissionPolicyBinding.admissionregistration.k8s.io',
  'ValidatingWebhookConfiguration.admissionregistration.k8s.io',
])

/** For when there is no cluster to ask. It has no plural, since nothing will be requested. */
export function assumeKind({ apiVersion, kind }: TypeName): Kind {
  return { apiVersion, kind, plural: '', namespaced: !CLUSTER_SCOPED.has(groupKind({ apiVersion, kind })) }
}

/**
 * The kind that a CRD among `objects` gives to this type. The cluster may not have heard of it yet.
 *
 * @example const kind = kindDefinedIn(context.existing(CustomResourceDefinition), child)
 */
export function kindDefinedIn(objects: KubeObject[], type: TypeName): Kind | undefined {
  return objects.flatMap(kindsDefinedBy).find((kind) => isSameType(kind, type))
}
