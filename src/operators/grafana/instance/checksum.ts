import type { ReadContext } from 'keelson'
import {
  ConfigMap,
  compareText,
  configsOf,
  dig,
  digestOf,
  isKind,
  type Kind,
  type KubeObject,
  Secret,
} from 'keelson/kube'
import type { IPodSpec } from 'kubernetes-models/v1'

/**
 * A hash of the data in the Secrets and ConfigMaps that a pod names, or empty text if none of them exists.
 *
 * @param siblings children of the same reconcile, which count as they are about to be
 */
export async function inputsHash(
  pod: Partial<IPodSpec>,
  siblings: KubeObject[],
  context: ReadContext,
): Promise<string> {
  const contentOf = async (kind: Kind, name: string): Promise<unknown[]> => {
    const sibling = siblings.find((child) => isKind(kind, child) && child.metadata.name === name)
    const found = sibling ?? (await context.get(kind, name))
    // Only a Secret's readers know its UID, so nobody else can try passwords against the hash.
    const salt = kind === Secret ? found?.metadata.uid : undefined
    return found ? [[kind.kind, name, salt, dig(found, 'data'), dig(found, 'binaryData')]] : []
  }
  const configs = configsOf(pod).sort((a, b) => compareText(a.name, b.name))
  const contents = await Promise.all(
    configs.map(({ kind, name }) => contentOf(kind === Secret.kind ? Secret : ConfigMap, name)),
  )
  return contents.flat().length > 0 ? digestOf(contents.flat()) : ''
}

/** On a Deployment itself, where a change restarts nothing: the hash of what its pods last had to restart for. */
export const INPUTS_ANNOTATION = 'keelson.dev/inputs'

/**
 * Whether the checksums in a live pod template can stay. Those of the operator that we replace are made another way,
 * and to put ours in their place would restart Grafana, which by default loses its data.
 */
export function keepsChecksums(live: KubeObject | undefined, inputs: string): boolean {
  return live !== undefined && (live.metadata.annotations?.[INPUTS_ANNOTATION] ?? inputs) === inputs
}
