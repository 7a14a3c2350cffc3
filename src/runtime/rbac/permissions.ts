/** Rules and grants as sets of single permissions. */
import type { IPolicyRule } from 'kubernetes-models/rbac.authorization.k8s.io/v1'
import { canonicalJson } from '../../kube/json.ts'
import { ClusterRole, ClusterRoleBinding, Role, RoleBinding } from '../../kube/kinds.ts'
import { isKind, type Kind, type KubeObject } from '../../kube/objects.ts'
import type { Caches } from '../cache/caches.ts'
import type { Grant } from '../controller/controller.ts'

export type Permission =
  { verb: string; group: string; resource: string; namespace?: string } | { verb: string; path: string }

/** The rules that these grants give the same ServiceAccount, wherever `grant` counts. */
export function rulesLike(grant: Omit<Grant, 'rules'>, grants: Grant[]): IPolicyRule[] {
  return grants
    .filter(
      ({ serviceAccount, namespaced }) => serviceAccount === grant.serviceAccount && (grant.namespaced || !namespaced),
    )
    .flatMap(({ rules }) => rules)
}

export function scoped(permissions: Permission[], { namespaced }: Grant, { metadata }: KubeObject): Permission[] {
  return namespaced ? permissions.map((permission) => ({ ...permission, namespace: metadata.namespace })) : permissions
}

/**
 * What a grant gives beyond some others, such as `pods (get, list)`, or empty text.
 *
 * @example const more = permissionsBeyond({ serviceAccount: 'app', rules: [] }, [])
 */
export function permissionsBeyond(grant: Grant, others: Grant[]): string {
  return listPermissions(addedBy(grant.rules, rulesLike(grant, others)))
}

/** Without those that need a ClusterRole, where we may not manage any. Such a grant is not made, and so needs no approval. */
export function possibleGrants(grants: Grant[], caches: Caches): Grant[] {
  const isForbidden = (kind: Kind): boolean => caches.children(kind).watcher.unavailable?.cause === 'forbidden'
  return grants.filter(({ namespaced }) => !isForbidden(namespaced ? Role : ClusterRole))
}

export function requiredOf(grants: Grant[]): Grant[] {
  return grants.filter(({ optional }) => !optional)
}

export function addedBy(rules: IPolicyRule[], earlier: IPolicyRule[]): Permission[] {
  // A rule for some objects by name stands for itself alone.
  const known = new Set(permissionsIn(earlier.filter((rule) => !rule.resourceNames?.length)).map(formatPermission))
  const same = new Set(earlier.map((rule) => canonicalJson(rule)))
  const changed = rules.filter((rule) => !same.has(canonicalJson(rule)))
  return permissionsIn(changed).filter((permission) => !known.has(formatPermission(permission)))
}

/** The part of the granted rules that is still wanted, as one rule for each permission. */
export function narrowed(granted: IPolicyRule[], wanted: IPolicyRule[]): IPolicyRule[] {
  const needed = new Set(permissionsIn(wanted).map(formatPermission))
  const rules = granted.flatMap((rule) =>
    permissionsIn([rule])
      .filter((permission) => needed.has(formatPermission(permission)))
      .map((permission) => ({
        ...('path' in permission
          ? { nonResourceURLs: [permission.path] }
          : { apiGroups: [permission.group], resources: [permission.resource] }),
        ...(rule.resourceNames && { resourceNames: rule.resourceNames }),
        verbs: [permission.verb],
      })),
  )
  return [...new Map(rules.map((rule) => [canonicalJson(rule), rule])).values()]
}

/** The rules that this resource's live children give the ServiceAccount already. */
export function grantedBy(
  children: KubeObject[],
  { serviceAccount, namespaced }: Grant,
  namespace?: string,
): IPolicyRule[] {
  const { role, binding } = rolesFor(namespaced)
  const bound = children
    .filter((child) => isKind(binding, child))
    .filter(({ subjects }) =>
      subjects?.some(
        (one) => one.kind === 'ServiceAccount' && one.name === serviceAccount && one.namespace === namespace,
      ),
    )
    .filter(({ roleRef }) => roleRef.kind === role.kind)
    .map(({ roleRef }) => roleRef.name)
  return children
    .filter((child) => isKind(role, child))
    .flatMap(({ metadata, rules }) => (bound.includes(metadata.name) && rules) || [])
}

/**
 * The kinds by which a grant is made.
 *
 * @example const { role, binding } = rolesFor(true)
 */
export function rolesFor(namespaced?: boolean): { role: typeof Role; binding: typeof RoleBinding } {
  // The two pairs differ only in fields that no grant uses.
  return namespaced
    ? { role: Role, binding: RoleBinding }
    : { role: ClusterRole as Kind as typeof Role, binding: ClusterRoleBinding as Kind as typeof RoleBinding }
}

export function permissionsIn(rules: IPolicyRule[]): Permission[] {
  const permissions = rules.flatMap(({ apiGroups = [], resources = [], nonResourceURLs = [], verbs }): Permission[] => [
    ...apiGroups.flatMap((group) => resources.flatMap((resource) => verbs.map((verb) => ({ verb, group, resource })))),
    ...nonResourceURLs.flatMap((path) => verbs.map((verb) => ({ verb, path }))),
  ])
  return [...new Map(permissions.map((permission) => [formatPermission(permission), permission])).values()]
}

export function attributesOf(permission: Permission): object {
  if ('path' in permission) return { nonResourceAttributes: permission }
  const [resource, ...subresource] = permission.resource.split('/')
  return { resourceAttributes: { ...permission, resource, subresource: subresource.join('/') } }
}

function resourceName(permission: Permission): string {
  return 'path' in permission ? permission.path : [permission.resource, permission.group].filter(Boolean).join('.')
}

function formatPermission(permission: Permission): string {
  return `${permission.verb} ${resourceName(permission)}`
}

/** Such as `pods (get, list), nodes/stats (get)`. */
export function listPermissions(permissions: Permission[]): string {
  const verbsOn = new Map<string, string[]>()
  for (const permission of permissions) {
    const name = resourceName(permission)
    verbsOn.set(name, [...(verbsOn.get(name) ?? []), permission.verb])
  }
  return [...verbsOn].map(([name, verbs]) => `${name} (${verbs.join(', ')})`).join(', ')
}
