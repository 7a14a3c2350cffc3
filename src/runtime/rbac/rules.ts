import type { IPolicyRule } from 'kubernetes-models/rbac.authorization.k8s.io/v1'
import { compareText } from '../../kube/json.ts'
import {
  CustomResourceDefinition,
  Event,
  Lease,
  MutatingWebhookConfiguration,
  Namespace,
  PersistentVolumeClaim,
  Pod,
  Secret,
  StatefulSet,
  StorageClass,
  SubjectAccessReview,
  ValidatingWebhookConfiguration,
} from '../../kube/kinds.ts'
import { groupOf, isSameType, type Kind } from '../../kube/objects.ts'
import { TokenReview } from '../../kube/other-kinds.ts'
import { WORKLOAD_KINDS } from '../../kube/workloads.ts'
import { crdName } from '../api/crd.ts'
import { isForeign } from '../api/kind.ts'
import { DEFINING_KINDS } from '../cache/caches.ts'
import { type Controller, servesWebhooks } from '../controller/controller.ts'
import type { Mutation } from '../controller/mutation.ts'
import { EVIDENCE_KINDS } from '../health/evidence.ts'
import type { Installation, Scope } from '../scope.ts'
import { webhooksName } from '../webhooks/paths.ts'

const READ = ['get', 'list', 'watch']

function ruleFor(
  kind: Kind,
  verbs: string[],
  { subresource, names }: { subresource?: string; names?: string[] } = {},
): IPolicyRule {
  const resources = [subresource ? `${kind.plural}/${subresource}` : kind.plural]
  return { apiGroups: [groupOf(kind)], resources, resourceNames: names, verbs }
}

/** What an installation needs, worked out from what its controllers declare. */
export interface RoleRules {
  /** For what has no namespace, and for predecessors' Leases, which may be in any. */
  cluster: IPolicyRule[]
  /** For each watched namespace. */
  watched: IPolicyRule[]
  /** For the operator's own namespace. */
  home: IPolicyRule[]
}

export function rulesFor(controllers: Controller[], installation: Installation): RoleRules {
  const roles: RoleRules = { cluster: [], watched: [], home: [] }
  const onlyNamespaced = hasNamespacedChildren(controllers, installation)
  for (const controller of controllers) addControllerRules(roles, controller, onlyNamespaced)
  addRuntimeRules(roles, controllers, installation)
  return { cluster: mergeRules(roles.cluster), watched: mergeRules(roles.watched), home: roles.home }
}

function allowing(roles: RoleRules): (...rule: Parameters<typeof ruleFor>) => void {
  return (kind, verbs, more) => {
    // An empty list of names would mean every object.
    if (more?.names?.length !== 0) roles[kind.namespaced ? 'watched' : 'cluster'].push(ruleFor(kind, verbs, more))
  }
}

function addControllerRules(roles: RoleRules, controller: Controller, onlyNamespaced: boolean): void {
  const allow = allowing(roles)
  allow(controller.for, [...READ, 'patch'])
  if (!isForeign(controller.for)) allow(controller.for, ['patch'], { subresource: 'status' })
  // Where owner references are policed, as on OpenShift, blockOwnerDeletion needs this.
  allow(controller.for, ['update'], { subresource: 'finalizers' })
  for (const kind of controller.owns.filter(({ namespaced }) => namespaced || !onlyNamespaced))
    allow(kind, [...READ, 'create', 'patch', 'delete'])
  for (const kind of controller.reads ?? []) allow(kind, READ)
  const hasWorkloads = controller.owns.some((owned) => WORKLOAD_KINDS.some((kind) => isSameType(kind, owned)))
  for (const kind of hasWorkloads ? EVIDENCE_KINDS : []) allow(kind, ['list', 'watch'])
  if (controller.owns.some((owned) => isSameType(StatefulSet, owned))) {
    // To replace stuck pods, to hand pods to a successor, and to resize claims.
    for (const kind of [Pod, PersistentVolumeClaim]) allow(kind, ['patch', 'delete'])
    allow(StorageClass, READ)
  }
  for (const kind of controller.patches?.kinds ?? []) allow(kind, ['patch'])
  for (const kind of controller.patches?.deletes ?? []) allow(kind, ['delete'])
  allowMutation(controller.admission?.mutates, allow)
  const { extra = [], grantable = [] } = controller.rbac ?? {}
  if (controller.ownsAnyKind) roles.cluster.push({ apiGroups: ['*'], resources: ['*'], verbs: ['*'] })
  roles.watched.push(...extra)
  if (!onlyNamespaced) roles.cluster.push(...grantable)
}

function addRuntimeRules(roles: RoleRules, controllers: Controller[], installation: Installation): void {
  const allow = allowing(roles)
  allow(Event, ['create', 'patch'])
  // To tell who asks for the metrics.
  for (const kind of [TokenReview, SubjectAccessReview]) allow(kind, ['create'])
  for (const kind of DEFINING_KINDS) allow(kind, ['list', 'watch'])
  const predecessors = controllers.flatMap(({ predecessor }) => predecessor ?? [])
  const ours = webhooksName(installation.name)
  if (controllers.some(dealsWithWebhooks)) {
    const names = [
      ...new Set([ours, ...predecessors.flatMap(({ webhookConfigurations = [] }) => webhookConfigurations)]),
    ]
    roles.cluster.push(
      ...[MutatingWebhookConfiguration, ValidatingWebhookConfiguration].flatMap((kind) => [
        ruleFor(kind, ['list', 'watch']),
        ruleFor(kind, ['patch'], { names }),
      ]),
    )
    roles.home.push(ruleFor(Secret, ['list', 'watch', 'patch', 'create'], { names: [ours] }))
  }
  const converted = controllers
    .filter((controller) => controller.for.olderVersions?.length)
    .map((controller) => crdName(controller.for))
  allow(CustomResourceDefinition, ['patch'], { names: converted })
  allow(CustomResourceDefinition, ['patch'], { names: installation.namespaces ? [] : converted, subresource: 'status' })
  const oldLeases = [...new Set(predecessors.flatMap(({ leases }) => leases))]
  if (oldLeases.length > 0) roles.cluster.push(ruleFor(Lease, [...READ, 'patch'], { names: oldLeases }))
  roles.home.push(
    ruleFor(Lease, [...READ, 'patch'], { names: [installation.name] }),
    // A create names no object for RBAC to go by.
    ruleFor(Lease, ['create']),
  )
}

function allowMutation(mutation: Mutation | undefined, allow: (kind: Kind, verbs: string[]) => void): void {
  if (!mutation) return
  allow(Namespace, READ)
  for (const kind of mutation.reads) allow(kind, kind.cachedBy === undefined ? ['get'] : READ)
  if (mutation.missed) allow(mutation.kind, ['get', 'list'])
}

function dealsWithWebhooks(controller: Controller): boolean {
  const { for: kind, predecessor } = controller
  return servesWebhooks(controller) || Boolean(kind.olderVersions?.length || predecessor?.webhookConfigurations)
}

/** Whether children without a namespace are beyond this installation. One that may make anything has no use for that limit. */
export function hasNamespacedChildren(controllers: Controller[], { namespaces }: Scope): boolean {
  return namespaces !== undefined && !controllers.some(({ ownsAnyKind }) => ownsAnyKind)
}

/** One rule for each group and set of verbs, in a fixed order, so that a reviewer can read the result. */
function mergeRules(rules: IPolicyRule[]): IPolicyRule[] {
  const [special, ordinary] = [rules.filter(isSpecial), rules.filter((rule) => !isSpecial(rule))]
  const verbsByResource = new Map<string, Set<string>>()
  for (const { apiGroups = [], resources = [], verbs } of ordinary) {
    for (const key of apiGroups.flatMap((group) => resources.map((resource) => `${group} ${resource}`))) {
      verbsByResource.set(key, new Set([...(verbsByResource.get(key) ?? []), ...verbs]))
    }
  }
  const merged = new Map<string, Required<Pick<IPolicyRule, 'apiGroups' | 'resources' | 'verbs'>>>()
  for (const [key, verbSet] of [...verbsByResource].sort(([a], [b]) => compareText(a, b))) {
    const [group = '', resource = ''] = key.split(' ')
    const verbs = [...verbSet].sort()
    const resources = [...(merged.get(`${group} ${verbs}`)?.resources ?? []), resource]
    merged.set(`${group} ${verbs}`, { apiGroups: [group], resources, verbs })
  }
  return [...merged.values(), ...special]
}

function isSpecial(rule: IPolicyRule): boolean {
  return rule.resourceNames !== undefined || rule.nonResourceURLs !== undefined
}
