import type { IPolicyRule } from 'kubernetes-models/rbac.authorization.k8s.io/v1'
import { compareText } from '../kube/json.ts'
import { Event, SubjectAccessReview } from '../kube/kinds.ts'
import { groupOf, type Kind } from '../kube/objects.ts'
import { DEFINING_KINDS } from './cache/caches.ts'
import type { Controller } from './controller.ts'

const READ = ['get', 'list', 'watch']

export function ruleFor(
  kind: Kind,
  verbs: string[],
  { subresource, names }: { subresource?: string; names?: string[] } = {},
): IPolicyRule {
  const resources = [subresource ? `${kind.plural}/${subresource}` : kind.plural]
  return { apiGroups: [groupOf(kind)], resources, resourceNames: names, verbs }
}

/** The cluster-wide rules that these controllers need, worked out from what they declare. */
export function controllerRules(controllers: Controller[]): IPolicyRule[] {
  return mergeRules([
    ruleFor(Event, ['create', 'patch']),
    ...DEFINING_KINDS.map((kind) => ruleFor(kind, ['list', 'watch'])),
    ...controllers.flatMap((controller) => [
      ruleFor(controller.for, [...READ, 'patch']),
      ruleFor(controller.for, ['patch'], { subresource: 'status' }),
      // Where owner references are policed, as on OpenShift, blockOwnerDeletion needs this.
      ruleFor(controller.for, ['update'], { subresource: 'finalizers' }),
      ...controller.owns.map((kind) => ruleFor(kind, [...READ, 'create', 'patch', 'delete'])),
      ...(controller.reads ?? []).map((kind) => ruleFor(kind, READ)),
      ...(controller.patches ?? []).map((kind) => ruleFor(kind, ['patch'])),
      ...(controller.grants ? [ruleFor(SubjectAccessReview, ['create'])] : []),
      ...(controller.ownsAnyKind ? [{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }] : []),
      ...(controller.permissions ?? []),
    ]),
  ])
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
