import { createHash } from 'node:crypto'
import type { IPodSpec } from 'kubernetes-models/v1'
import { canonicalJson, dig } from '../../../kube/json.ts'
import { ConfigMap, Secret } from '../../../kube/kinds.ts'
import { isKind, type Kind, type KubeObject } from '../../../kube/objects.ts'
import type { ReadContext } from '../../../runtime/controller.ts'

export function sha256(text: string): string {
  return createHash('sha256').update(text).digest('hex')
}

/**
 * A hash of the data in the Secrets and ConfigMaps that a pod names, or empty text if none of them exists.
 *
 * @param siblings children of the same pass, which count as they are about to be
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
  const { secrets, configMaps } = referencesOf(pod)
  const contents = await Promise.all([
    ...secrets.map((name) => contentOf(Secret, name)),
    ...configMaps.map((name) => contentOf(ConfigMap, name)),
  ])
  return contents.flat().length > 0 ? sha256(canonicalJson(contents.flat())) : ''
}

function referencesOf({ containers = [], initContainers = [], volumes = [] }: Partial<IPodSpec>) {
  const all = [...containers, ...initContainers]
  const values = all.flatMap(({ env = [] }) => env.map(({ valueFrom }) => valueFrom))
  const sources = all.flatMap(({ envFrom = [] }) => envFrom)
  const distinct = (...names: (string | undefined)[][]): string[] =>
    [...new Set(names.flat())].filter((name): name is string => !!name).sort()
  return {
    secrets: distinct(
      values.map((value) => value?.secretKeyRef?.name),
      sources.map(({ secretRef }) => secretRef?.name),
      volumes.map(({ secret }) => secret?.secretName),
    ),
    configMaps: distinct(
      values.map((value) => value?.configMapKeyRef?.name),
      sources.map(({ configMapRef }) => configMapRef?.name),
      volumes.map(({ configMap }) => configMap?.name),
    ),
  }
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
