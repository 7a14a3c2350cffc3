import { INPUTS_ANNOTATION } from 'keelson/advanced'
import type { KubeObject } from 'keelson/kube'

/**
 * Whether the checksums in a live pod template can stay. Those of the operator that we replace are made another way,
 * and to put ours in their place would restart Grafana, which by default loses its data.
 */
export function keepsChecksums(live: KubeObject | undefined, inputs: string): boolean {
  return live !== undefined && (live.metadata.annotations?.[INPUTS_ANNOTATION] ?? inputs) === inputs
}
