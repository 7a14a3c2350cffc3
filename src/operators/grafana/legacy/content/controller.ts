import {
  type Controller,
  type CustomKind,
  defineController,
  type ReadContext,
  type Resource,
  type Result,
  type StatedStatus,
} from 'keelson'
import { inShard, viewed } from 'keelson/advanced'
import { ConfigMap, type KubeObject, Namespace, parseDuration } from 'keelson/kube'
import { refuseDeletion } from '../../content/controller.ts'
import { reportInstances } from '../../content/status.ts'
import { type Report, removeContent, type SelectedInstances, syncContent } from '../../content/sync.ts'
import type { ContentType, Instance } from '../../content/type.ts'
import type { Settings } from '../../settings.ts'
import { LegacyGrafana } from '../api/grafana.ts'
import { LEGACY_LEDGER } from '../instance/ledger.ts'
import { LEGACY_OPTIONS, phaseOf } from '../status.ts'
import { selects } from './selection.ts'

/** Without the ledger, or every entry that one resource adds would enqueue all the others. */
export const LEGACY_INSTANCES = inShard(
  viewed(LegacyGrafana, ({ metadata, status }) => [
    [metadata.generation, metadata.deletionTimestamp],
    [status?.phase, status?.message, status?.problems],
  ]),
)

const UNSELECTED =
  'no legacy Grafana selects it by dashboardLabelSelector. One in another namespace also needs dashboardNamespaceSelector'

/** A type of content as a kind that legacy Grafanas select. */
export interface LegacyContent<T extends Resource, Wanted, Note> extends ContentType<T, Wanted, Note> {
  for: CustomKind<T>
  validate?: Controller<T>['validate']
  /** Fields beside the phase. Those that it leaves out stay as they are. */
  status?(result: Result<Report<Note>>): object
}

export function legacyContentController<T extends Resource, Wanted, Note>(
  type: LegacyContent<T, Wanted, Note>,
  settings: Settings,
): Controller<T> {
  return defineController<T, Report<Note>>({
    ...(LEGACY_OPTIONS as Partial<Controller<T, Report<Note>>>),
    for: type.for,
    reads: [LEGACY_INSTANCES, Namespace, ConfigMap],

    validate: type.validate,
    async sync(resource, context) {
      const selected = await selectedInstancesOf(resource, settings, context)
      const resyncMs = parseDuration(settings.defaultResyncPeriod) ?? 0
      const report = await syncContent(type, resource, { ...selected, resyncMs }, context)
      reportInstances(report, UNSELECTED, context)
      return report
    },
    status(resource, result) {
      const status: object = { ...resource.status, ...type.status?.(result), ...phaseOf(result) }
      return status as StatedStatus<T>
    },
    async finalize(stored, context) {
      refuseDeletion(await removeContent(type, stored, await selectedInstancesOf(stored, settings, context), context))
    },
  })
}

/** One that is being deleted has vanished as far as content goes, and so blocks no deletion. */
async function livingGrafanas(context: ReadContext): Promise<LegacyGrafana[]> {
  return (await context.list(LegacyGrafana, { namespace: null })).filter(({ metadata }) => !metadata.deletionTimestamp)
}

export async function takersOf(
  content: KubeObject,
  settings: Settings,
  context: ReadContext,
): Promise<LegacyGrafana[]> {
  const grafanas = await livingGrafanas(context)
  const verdicts = await Promise.all(grafanas.map((grafana) => selects(grafana, content, settings, context)))
  return grafanas.filter((_, index) => verdicts[index])
}

async function selectedInstancesOf(
  content: KubeObject,
  settings: Settings,
  context: ReadContext,
): Promise<SelectedInstances> {
  const instances = (await livingGrafanas(context)).map(instanceOf)
  const takers = new Set((await takersOf(content, settings, context)).map(({ metadata }) => metadata.uid))
  return { instances, selects: ({ stored }) => takers.has(stored.metadata.uid) }
}

function instanceOf(stored: LegacyGrafana): Instance {
  const { phase, message, problems } = stored.status ?? {}
  // Under the legacy CRD, which has no problems, a wait cannot be told from a failure.
  const unready = problems?.every(({ severity }) => severity === 'waiting') ? 'starting' : 'failed'
  return {
    stored,
    state: phase === 'reconciling' ? 'ready' : phase ? unready : 'unknown',
    message,
    external: false,
    tenantNamespace: 'default',
    entries: (list) => LEGACY_LEDGER.read(stored, list),
  }
}
