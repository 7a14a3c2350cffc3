/** Whoever writes a Grafana chooses where requests go, and so may be sent only what they could read themselves. */
import type { HookContext, Resource } from 'keelson'
import { AUTHOR_ANNOTATION, isObserved } from 'keelson/advanced'
import { keyOf, mergePatched, type ObjectName } from 'keelson/kube'
import type { Grafana } from '../api/grafana.ts'
import { tlsOf } from '../session/access.ts'
import type { Settings } from '../settings.ts'
import { readingSecrets, recheckPermissions } from '../values.ts'
import { pinnedSpec } from './version.ts'

/** Labels count, since they attract content. Neither an autoscaler nor our pinning of the version becomes the author. */
export function authoredPart({ metadata, spec }: Grafana, settings: Settings): unknown {
  const anyReplicas = { deployment: { spec: { replicas: 0 } } }
  return [metadata.labels ?? {}, mergePatched(pinnedSpec(spec ?? {}, settings), anyReplicas)]
}

export async function certSecretRefusal(
  instance: Resource,
  secret: Required<ObjectName>,
  context: HookContext,
): Promise<string | undefined> {
  if (secret.namespace === instance.metadata.namespace || inheritedCertSecret(instance as Grafana)) return undefined
  const lacked = await context.lackedByAuthorOf(instance, readingSecrets([secret.name]), secret.namespace)
  if (lacked) recheckPermissions(context)
  return lacked
}

/** What worked at a takeover or an upgrade goes on working, for the same address, until the Grafana gets an author. */
export function inheritedCertSecret(grafana: Grafana): string | undefined {
  const { metadata, spec, status } = grafana
  const { name = '', namespace } = tlsOf(spec)?.certSecretRef ?? {}
  if (!namespace || namespace === metadata.namespace || metadata.annotations?.[AUTHOR_ANNOTATION]) return undefined
  const use = `${keyOf({ namespace, name })} for ${spec.external?.url ?? status?.adminUrl}`
  // The Go operator's status may name no generation.
  const isCurrent = isObserved(grafana) || (status?.observedGeneration ?? -1) < 0
  const hasWorked = status?.inheritedCertSecret === undefined && status?.stageStatus === 'success' && isCurrent
  return hasWorked || status?.inheritedCertSecret === use ? use : undefined
}
