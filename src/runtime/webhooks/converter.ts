/** A CRD has one conversion webhook, so several installations and the operator that we replace have to share it. */
import { dig } from '../../kube/json.ts'
import { type KubeObject, versionOf } from '../../kube/objects.ts'
import type { CustomKind } from '../api/kind.ts'

/** On a CRD, the name of the installation that converts it. */
export const CONVERTER_ANNOTATION = 'keelson.dev/converter'

export function converterOf(crd: KubeObject): string | undefined {
  return crd.metadata.annotations?.[CONVERTER_ANNOTATION]
}

export function convertsByWebhook(crd: KubeObject): boolean {
  return dig(crd, 'spec', 'conversion', 'strategy') === 'Webhook'
}

export function oldStoredVersions(crd: KubeObject, kind: CustomKind): unknown[] {
  const stored = dig(crd, 'status', 'storedVersions')
  return Array.isArray(stored) ? stored.filter((version) => version !== versionOf(kind)) : []
}
