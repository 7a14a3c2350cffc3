import {
  type Controller,
  type CustomKind,
  defineController,
  ProblemError,
  type Resource,
  type Result,
  type StatedStatus,
} from 'keelson'
import { ConfigMap, parseDuration, Secret } from 'keelson/kube'
import type { ContentSpec, ContentStatus } from '../api/content.ts'
import type { Settings } from '../settings.ts'
import { INSTANCES, selectedInstancesOf } from './selected-instances.ts'
import { applyFailure, contentConditions, contentFields, listTroubles, reportInstances, SUSPENSION } from './status.ts'
import { awaitsInheritance, inheritedInstances } from './strangers.ts'
import { type Report, removeContent, syncContent, type Trouble } from './sync.ts'
import type { ContentType } from './type.ts'

/** The Go operator's, so that we also release the resources that it finalized. */
const FINALIZER = 'operator.grafana.com/finalizer'

const UNSELECTED =
  'no Grafana is selected. One in another namespace needs allowCrossNamespaceImport, and must not exclude this one by acceptFrom'

type Content = Resource<Pick<ContentSpec, 'resyncPeriod' | 'suspend'>, ContentStatus>

/** A type of content as a kind of `grafana.integreatly.org`. */
export interface ContentKind<T extends Content, Wanted, Note>
  extends ContentType<T, Wanted, Note>,
    Partial<Pick<Controller<NoInfer<T>>, 'owns' | 'reads' | 'validate' | 'render' | 'counters'>> {
  for: CustomKind<T>
  /** The type of the condition that says whether Grafana has it. */
  condition: `${string}Synchronized`
  /** Fields and conditions beside those that every kind has. Fields that it leaves out stay as they are. */
  status?(resource: T, result: Result<Report<Note> | undefined>): StatedStatus<Resource>
}

export function defineContent<T extends Content, Wanted, Note>(
  kind: ContentKind<T, Wanted, Note>,
): ContentKind<T, Wanted, Note> {
  return kind
}

export function contentController<T extends Content, Wanted, Note>(
  kind: ContentKind<T, Wanted, Note>,
  { defaultResyncPeriod }: Settings,
): Controller<T> {
  return defineController<T, Report<Note> & { inherited?: string[] }>({
    for: kind.for,
    owns: kind.owns,
    reads: [INSTANCES, Secret, ConfigMap, ...(kind.reads ?? [])],

    validate: (resource, findings) => resource.spec.suspend || kind.validate?.(resource, findings),
    render: kind.render,
    async sync(resource, context) {
      const { suspend, resyncPeriod = defaultResyncPeriod } = resource.spec
      if (suspend) throw new ProblemError(SUSPENSION)
      const schedule = { resyncMs: parseDuration(resyncPeriod) ?? 0, storedHash: resource.status?.hash }
      const selected = await selectedInstancesOf(resource, kind.list, context)
      const report = await syncContent(kind, resource, { ...selected, ...schedule }, context)
      reportInstances(report, UNSELECTED, context)
      return { ...report, inherited: inheritedInstances(resource, selected.instances, kind.list) }
    },
    status(resource, result) {
      const own = kind.status?.(resource, result)
      return {
        ...resource.status,
        ...contentFields(resource, result),
        inheritedInstances:
          result.synced?.inherited ??
          (awaitsInheritance(resource) ? undefined : inheritedInstances(resource, [], kind.list)),
        ...result.synced?.status,
        ...own,
        conditions: { ...contentConditions(kind.condition, result), ...own?.conditions },
      } as StatedStatus<T>
    },
    async finalize(stored, context) {
      const selected = await selectedInstancesOf(stored, kind.list, context)
      refuseDeletion(await removeContent(kind, stored, selected, context))
    },

    finalizer: FINALIZER,
    counters: kind.counters,
    admission: { validates: false },
  })
}

export function refuseDeletion(troubles: Trouble[]): void {
  if (troubles.length === 0) return
  const message = `cannot be removed from Grafana ${listTroubles(troubles)}. The deletion goes on once that is mended, or that Grafana resource is deleted`
  throw new ProblemError(applyFailure(troubles, message))
}
