/** The roles and bindings by which a resource's grants are made. */
import type { RenderContext } from 'keelson'
import { type Grant, otherOwnerOf, rolesFor } from 'keelson/advanced'
import { binding, type Kind, type KubeObject, make, type ObjectMeta, sha256 } from 'keelson/kube'
import { identityLabels } from './labels.ts'

export interface RoleNames {
  /** Of the Role and its binding. */
  namespaced: string
  clusterRole: string
  clusterBinding: string
}

/** @param grants all to one ServiceAccount */
export async function rolesOf(
  owner: KubeObject,
  grants: Grant[],
  names: RoleNames,
  { metadataFor, context }: { metadataFor(name: string): ObjectMeta; context: RenderContext },
): Promise<KubeObject[]> {
  const children: KubeObject[] = []
  for (const namespaced of [false, true]) {
    const some = grants.filter((grant) => Boolean(grant.namespaced) === namespaced)
    if (!some[0]) continue
    const kinds = rolesFor(namespaced)
    const role = await freeName(kinds.role, namespaced ? names.namespaced : names.clusterRole, owner, context)
    const name = await freeName(kinds.binding, namespaced ? names.namespaced : names.clusterBinding, owner, context)
    const account = { name: some[0].serviceAccount, namespace: owner.metadata.namespace }
    children.push(
      make(kinds.role, metadataFor(role), { rules: some.flatMap(({ rules }) => rules) }),
      make(kinds.binding, metadataFor(name), binding(kinds.role, role, account)),
    )
  }
  return children
}

/**
 * The usual names run the resource's and its namespace's together and are cut short, so two resources can arrive at one.
 * Users also give such names to roles of their own. Whoever comes second adds a hash, and keeps it.
 */
async function freeName(kind: Kind, usual: string, owner: KubeObject, context: RenderContext): Promise<string> {
  const { namespace, name } = owner.metadata
  const distinct = `${usual.slice(0, 54).replace(/-$/, '')}-${sha256(`${owner.kind}/${namespace}/${name}`).slice(0, 8)}`
  const own = context.existing(kind).find(({ metadata }) => [usual, distinct].includes(metadata.name))
  if (own) return own.metadata.name
  await context.lock(`${kind.kind}/${usual}`)
  const live = await context.current(kind, usual)
  return live && otherOwnerOf(live, owner, identityLabels(owner)) ? distinct : usual
}
