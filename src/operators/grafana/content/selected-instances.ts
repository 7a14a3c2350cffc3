import type { HookContext, Resource } from 'keelson'
import { inShard, viewed } from 'keelson/advanced'
import { type KubeObject, matchesSelector } from 'keelson/kube'
import { labelSelector } from '../api/common.ts'
import type { ContentSpec } from '../api/content.ts'
import { SOURCE_ANNOTATION } from '../api/dashboards.ts'
import { Grafana } from '../api/grafana.ts'
import { GRAFANA_LEDGER } from '../instance/ledger.ts'
import type { ListName } from '../session/ledger.ts'
import { acceptsContent } from './acceptance.ts'
import { type Shared, strangenessOf } from './strangers.ts'
import type { SelectedInstances } from './sync.ts'
import type { Instance } from './type.ts'

/** Without the ledger, or every entry that one resource adds would enqueue all the others. */
export const INSTANCES = inShard(
  viewed(Grafana, ({ metadata, status }) => [
    [metadata.generation, metadata.deletionTimestamp, metadata.annotations],
    [status?.stageStatus, status?.lastMessage, status?.adminUrl, status?.version],
  ]),
)

const STATES: Record<string, Instance['state'] | undefined> = {
  success: 'ready',
  failed: 'failed',
  'in progress': 'starting',
}

type Selection = Partial<ContentSpec> & { instanceName?: string }

/** It takes resources as they are stored, which may not be valid. */
export function selects(content: KubeObject, instance: KubeObject): boolean {
  const { instanceSelector, allowCrossNamespaceImport, instanceName } =
    (content as Resource<Selection | undefined>).spec ?? {}
  if (!allowCrossNamespaceImport && content.metadata.namespace !== instance.metadata.namespace) return false
  if (!acceptsContent(instance, content)) return false
  // What a Grafana has made from a ConfigMap is for that Grafana alone.
  const owner = content.metadata.ownerReferences?.find(({ kind, controller }) => controller && kind === Grafana.kind)
  if (content.metadata.annotations?.[SOURCE_ANNOTATION]) return owner?.name === instance.metadata.name
  if (instanceName !== undefined) return instanceName === instance.metadata.name
  const { data: selector } = labelSelector.safeParse(instanceSelector)
  return selector !== undefined && matchesSelector(selector, instance.metadata.labels)
}

/** An instance that is being deleted has vanished as far as content goes, and so blocks no deletion. */
export async function selectedInstancesOf(
  content: KubeObject,
  list: ListName,
  context: HookContext,
): Promise<SelectedInstances> {
  const { allowCrossNamespaceImport } = (content as Resource<Selection | undefined>).spec ?? {}
  const grafanas = await context.list(Grafana, allowCrossNamespaceImport ? { namespace: null } : {})
  return {
    instances: grafanas.filter(({ metadata }) => !metadata.deletionTimestamp).map(instanceOf),
    selects: ({ stored }) => selects(content, stored),
    strangeness: (instance, secrets) => strangenessOf(instance, content as Shared, { list, secrets }, context),
  }
}

function instanceOf(stored: Grafana): Instance {
  const { spec, status } = stored
  return {
    stored,
    state: STATES[status?.stageStatus ?? ''] ?? 'unknown',
    message: status?.lastMessage,
    external: spec?.external !== undefined,
    homeDashboardUid: spec?.preferences?.homeDashboardUid,
    tenantNamespace: spec?.external?.tenantNamespace || 'default',
    entries: (list) => GRAFANA_LEDGER.read(stored, list),
  }
}
