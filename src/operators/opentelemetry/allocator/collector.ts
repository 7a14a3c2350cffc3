import { InvalidInput, type ReadContext } from 'keelson'
import { convert, parseResource, viewed } from 'keelson/advanced'
import { type KubeObject, matchesSelector } from 'keelson/kube'
import { Collector } from '../api/collector.ts'
import { withFragments } from '../collector/fragments.ts'
import { receiverOf } from '../config/prometheus.ts'
import { withVariables } from '../config/variables.ts'
import { ALLOCATOR_LABEL, MANAGED_BY } from '../labels.ts'
import type { Settings } from '../settings.ts'

export const COLLECTORS = viewed(Collector, ({ spec }) => [
  spec?.configFrom ? spec : [receiverOf(spec?.config), spec?.env],
  spec?.targetAllocator?.enabled,
])

/** The collector that an allocator works for, and its `prometheus` receiver. */
export interface Served {
  collector: KubeObject
  receiver: unknown
}

export function embeddingCollector({ metadata }: KubeObject): string | undefined {
  return metadata.ownerReferences?.find(({ kind }) => kind === Collector.kind)?.name
}

/** The one that embeds the allocator, else the one that names it, else none. */
export async function findServed(
  allocator: KubeObject,
  settings: Settings,
  context: ReadContext,
): Promise<Served | undefined> {
  const owner = embeddingCollector(allocator)
  const collector = owner
    ? await context.get(Collector, owner)
    : ((await findRestored(allocator, context)) ?? (await findLabelled(allocator, context)))
  if (owner && !collector)
    throw new InvalidInput('MissingCollector', { message: `the collector ${owner}, which embeds it, is gone` })
  if (!collector) return undefined
  // A file may contain the older version, whose config is text.
  const current = convert(Collector, collector, Collector.apiVersion) as Partial<Collector> & KubeObject
  const { spec } = current.spec?.configFrom
    ? await withFragments(parseResource(Collector, current), settings, context)
    : current
  return { collector, receiver: withVariables(receiverOf(spec?.config), spec?.env) }
}

/** A restore from backup leaves an embedded allocator without an owner, until its collector takes it back. */
async function findRestored({ metadata }: KubeObject, context: ReadContext): Promise<Collector | undefined> {
  if (!matchesSelector({ matchLabels: MANAGED_BY }, metadata.labels)) return undefined
  const namesake = await context.get(Collector, metadata.name)
  return namesake?.spec?.targetAllocator?.enabled ? namesake : undefined
}

async function findLabelled({ metadata }: KubeObject, context: ReadContext): Promise<Collector | undefined> {
  const collectors = await context.list(Collector, { selector: { matchLabels: { [ALLOCATOR_LABEL]: metadata.name } } })
  if (collectors.length <= 1) return collectors[0]
  const names = collectors.map((collector) => collector.metadata.name).join(', ')
  throw new InvalidInput('SeveralCollectors', {
    message: `it can work for one collector only, and these name it in their label ${ALLOCATOR_LABEL}: ${names}`,
  })
}
