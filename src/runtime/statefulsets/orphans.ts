/** Readies the pods that a deleted StatefulSet has left running for the one that takes its place. */
import { ignoring } from '../../kube/errors.ts'
import { sameJson } from '../../kube/json.ts'
import { PersistentVolumeClaim, Pod } from '../../kube/kinds.ts'
import { controllerOf, type ObjectOf } from '../../kube/objects.ts'
import { matchesSelector } from '../../kube/selectors.ts'
import type { ApplyContext } from '../apply/context.ts'
import { bytesOf, type ClaimLike, templatesOf } from './claim-templates.ts'
import { lacksClaims, ordinalOf, REVISION_LABEL, type Stateful } from './revisions.ts'

const POD_NAME_LABEL = 'statefulset.kubernetes.io/pod-name'
/** No template has this revision, so the controller replaces the pod in its turn. */
const SUPERSEDED = 'superseded'

/**
 * Resolves to the StatefulSet to create. It goes by the pods alone, so it also finishes a replacement that was killed
 * after the deletion.
 */
export async function welcomeOrphans(set: Stateful, context: ApplyContext): Promise<Stateful> {
  const { client, signal } = context
  const query = { namespace: set.metadata.namespace, labelSelector: POD_NAME_LABEL, signal }
  const isOrphan = (pod: Pod): boolean => !controllerOf(pod) && ordinalOf(pod, set.metadata.name) !== undefined
  // A user's preview may not list pods.
  const orphans = (await client.list(Pod, query).catch(ignoring(403)))?.items.filter(isOrphan) ?? []
  if (orphans.length === 0 || !set.spec) return set
  await Promise.all(orphans.map((pod) => relabel(pod, set, context)))
  await deleteUnfitClaims(orphans, set, context)
  // The default of one would stop the pods that an autoscaler has asked for.
  return { ...set, spec: { ...set.spec, replicas: set.spec.replicas ?? orphans.length } }
}

/** The controller adopts a pod by its labels, and takes it for up to date whatever its Service and its volumes. */
async function relabel(pod: Pod, set: Stateful, { client, signal }: ApplyContext): Promise<void> {
  const { selector = {}, serviceName = '', template } = set.spec ?? {}
  const keys = [...Object.keys(selector.matchLabels ?? {}), ...(selector.matchExpressions ?? []).map(({ key }) => key)]
  const unmatched = matchesSelector(selector, pod.metadata.labels) ? [] : keys
  const mustRestart = (pod.spec?.subdomain ?? '') !== serviceName || lacksClaims(pod, set)
  if (unmatched.length === 0 && !mustRestart) return
  const labels = {
    ...Object.fromEntries(unmatched.map((key) => [key, template?.metadata?.labels?.[key] ?? null])),
    ...(mustRestart && { [REVISION_LABEL]: SUPERSEDED }),
  }
  await client.patch(Pod, pod.metadata, { metadata: { labels } }, { signal }).catch(ignoring(404))
}

/** A claim that asks for what no driver can give would keep its pod pending under the mended template too. */
async function deleteUnfitClaims(orphans: Pod[], set: Stateful, { client, signal }: ApplyContext): Promise<void> {
  const unscheduled = orphans.filter(({ spec }) => !spec?.nodeName)
  if (unscheduled.length === 0) return
  const { items } = await client.list(PersistentVolumeClaim, { namespace: set.metadata.namespace, signal })
  const templateOf = (name: string): ClaimLike | undefined =>
    templatesOf(set).find(({ metadata }) =>
      unscheduled.some((pod) => name === `${metadata?.name}-${pod.metadata.name}`),
    )
  const essence = (claim: ClaimLike): unknown => [claim.spec?.storageClassName, claim.spec?.accessModes, bytesOf(claim)]
  for (const claim of items.filter((one) => isBlank(one, set))) {
    const template = templateOf(claim.metadata.name)
    if (template && !sameJson(essence(claim), essence(template)))
      await client.delete(PersistentVolumeClaim, claim, { signal, ifUnchanged: true })
  }
}

/** The controller has made it, it has never had a volume, and it points at no data. */
function isBlank({ metadata, spec = {}, status }: ObjectOf<typeof PersistentVolumeClaim>, set: Stateful): boolean {
  const isFromTemplate = matchesSelector({ matchLabels: set.spec?.selector.matchLabels }, metadata.labels)
  const hasSource = spec.volumeName || spec.selector || spec.dataSource || spec.dataSourceRef
  return isFromTemplate && status?.phase === 'Pending' && !hasSource
}
