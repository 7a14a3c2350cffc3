/**
 * Anybody can give a Grafana the labels that content selects. A stranger is one in another namespace that nobody with a
 * say over the content has vouched for. It is sent no secret, and its failures are not the content's.
 */
import type { HookContext, Resource } from 'keelson'
import { isObserved } from 'keelson/advanced'
import type { ContentSpec, ContentStatus } from '../api/content.ts'
import type { ListName } from '../session/ledger.ts'
import { readingSecrets } from '../values.ts'
import { isOf } from './claims.ts'
import type { Instance } from './type.ts'

/** As stored, which may not be valid. */
export type Shared = Resource<Partial<ContentSpec> | undefined, ContentStatus>

/**
 * Why the instance is a stranger, if it is one.
 *
 * @param secrets the names of those whose values the content carries
 */
export async function strangenessOf(
  instance: Instance,
  content: Shared,
  { list, secrets }: { list: ListName; secrets: string[] },
  context: HookContext,
): Promise<string | undefined> {
  const { namespace = '', uid = '' } = instance.stored.metadata
  const { namespace: home = '' } = content.metadata
  if (namespace === home || content.spec?.shareSecretsWith?.includes(namespace)) return undefined
  if (inheritedInstances(content, [instance], list)?.includes(uid)) return undefined
  return context.lackedByAuthorOf(instance.stored as Resource, readingSecrets(secrets), home)
}

/**
 * Those that had the content at a takeover or an upgrade. The content keeps the list, and from its first status on, since
 * an instance's own entries are whatever its owner makes them.
 */
export function inheritedInstances(content: Shared, instances: Instance[], list: ListName): string[] | undefined {
  const { metadata, status } = content
  if (!awaitsInheritance(content))
    return content.spec?.allowCrossNamespaceImport ? (status?.inheritedInstances ?? []) : undefined
  return instances
    .filter(({ stored }) => stored.metadata.namespace !== metadata.namespace)
    .filter((instance) => instance.entries(list).some((entry) => isOf(content, entry)))
    .map(({ stored }) => stored.metadata.uid ?? '')
    .sort()
}

/** Whether its present spec was last synced by an operator that checked no author. */
export function awaitsInheritance(content: Shared): boolean {
  const { metadata, spec, status } = content
  if (!spec?.allowCrossNamespaceImport || !status?.lastResync || status.inheritedInstances) return false
  return isObserved(content) || (status.conditions ?? []).some((one) => one.observedGeneration === metadata.generation)
}
