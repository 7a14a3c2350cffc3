/** The permissions of Prometheus' service discovery, which both a collector and an allocator may run. */
import type { Grant } from 'keelson/advanced'
import { dig, digestOf } from 'keelson/kube'
import type { IPolicyRule } from 'kubernetes-models/rbac.authorization.k8s.io/v1'
import { listAt, textAt } from './lookup.ts'

export interface Need extends Pick<Grant, 'namespaced' | 'optional'> {
  rule: IPolicyRule
}

export const READ = 'get list watch'

/** Resources and verbs are separated by spaces. */
export function rule(group: string, resources: string, verbs: string): IPolicyRule {
  return { apiGroups: [group], resources: resources.split(' '), verbs: verbs.split(' ') }
}

export const PODS = rule('', 'pods', READ)
const SERVICES = rule('', 'services', READ)
const NODES = rule('', 'nodes', READ)
const NAMESPACES = rule('', 'namespaces', READ)

const BY_ROLE = new Map([
  ['pod', [PODS]],
  ['service', [SERVICES]],
  ['endpoints', [PODS, SERVICES, rule('', 'endpoints', READ)]],
  ['endpointslice', [PODS, SERVICES, rule('discovery.k8s.io', 'endpointslices', READ)]],
  ['ingress', [rule('networking.k8s.io', 'ingresses', READ)]],
])

export const NAMESPACED_DISCOVERY_RULES = [...new Set([...BY_ROLE.values()].flat())]
export const DISCOVERY_RULES = [...NAMESPACED_DISCOVERY_RULES, NODES, NAMESPACES]

export function discoveryNeeds(jobs: unknown[], namespace: string): Need[] {
  return jobs
    .flatMap((job) => listAt(job, 'kubernetes_sd_configs'))
    .filter((discovery) => !dig(discovery, 'api_server') && !dig(discovery, 'kubeconfig_file'))
    .flatMap((discovery) => {
      const role = textAt(discovery, 'role') ?? ''
      const own = dig(discovery, 'namespaces', 'own_namespace') === true ? [namespace] : []
      const limits = [...listAt(discovery, 'namespaces', 'names'), ...own]
      const isAttached = (kind: string): boolean => dig(discovery, 'attach_metadata', kind) === true
      return [
        ...needsIn(limits, namespace, BY_ROLE.get(role) ?? []),
        ...needsIn([], namespace, role === 'node' || isAttached('node') ? [NODES] : []),
        ...needsIn([], namespace, isAttached('namespace') ? [NAMESPACES] : []),
      ]
    })
}

/** Whoever has limited it to some namespaces does not want it to read all, and binds the roles in the others. */
export function needsIn(limits: unknown[], namespace: string, rules: IPolicyRule[]): Need[] {
  if (limits.length > 0 && !limits.includes(namespace)) return []
  return rules.map((needed) => ({ rule: needed, optional: true, namespaced: limits.length > 0 }))
}

/** The required rules stay as they are, repeats too, since an approval is a signature of them. */
export function grantsOf(serviceAccount: string, needs: Need[]): Grant[] {
  const rulesWhere = (matches: (need: Need) => unknown): IPolicyRule[] => needs.filter(matches).map((need) => need.rule)
  const required = rulesWhere((need) => !need.optional)
  const known = new Set(required.map(digestOf))
  const isNew = (one: IPolicyRule): boolean => !known.has(digestOf(one)) && Boolean(known.add(digestOf(one)))
  const [wide, narrow] = [false, true].map((namespaced) =>
    rulesWhere((need) => need.optional && Boolean(need.namespaced) === namespaced).filter(isNew),
  )
  return [
    { serviceAccount, rules: required },
    { serviceAccount, rules: wide ?? [], optional: true },
    { serviceAccount, rules: narrow ?? [], optional: true, namespaced: true },
  ].filter(({ rules }) => rules.length > 0)
}
