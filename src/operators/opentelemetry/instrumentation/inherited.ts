import type { MutationContext } from 'keelson/advanced'
import { ConfigMap, messageOf, Secret } from 'keelson/kube'
import type { IContainer, IEnvFromSource } from 'kubernetes-models/v1'

/** What a container gets through `envFrom`. Only names are kept, so no value of a Secret can reach the pod's spec. */
export interface Inherited {
  names: Set<string>
  /** For each source that may bring more, why it could not be read. */
  unknown: string[]
}

export async function inheritedBy({ envFrom = [] }: IContainer, context: MutationContext): Promise<Inherited> {
  const unknown: string[] = []
  const names = await Promise.all(
    envFrom.map((source) =>
      namesIn(source, context).catch((error: unknown) => {
        unknown.push(messageOf(error))
        return []
      }),
    ),
  )
  return { names: new Set(names.flat()), unknown }
}

async function namesIn(
  { prefix = '', configMapRef, secretRef }: IEnvFromSource,
  { get }: MutationContext,
): Promise<string[]> {
  const { name = '', optional } = configMapRef ?? secretRef ?? {}
  const source = configMapRef ? await get(ConfigMap, name) : await get(Secret, name)
  if (!source && !optional) throw new Error(`${configMapRef ? 'ConfigMap' : 'Secret'} ${name} does not exist yet`)
  return Object.keys(source?.data ?? {}).map((key) => prefix + key)
}
