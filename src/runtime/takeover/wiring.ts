import type { IPodSpec } from 'kubernetes-models/v1'

/**
 * Whether a pod of the `running` spec can use configs that were rendered for the `rendered` one. A config may name any
 * variable or mount of its pod, and a volume may list the config's keys.
 */
export function isWiredLike(running: Partial<IPodSpec> = {}, rendered: Partial<IPodSpec> = {}): boolean {
  const includes = (all: string[], some: string[]): boolean => some.every((entry) => all.includes(entry))
  return (
    includes(inputsOf(running), inputsOf(rendered)) &&
    includes(listedKeys(running), listedKeys(rendered)) &&
    includes(listedKeys(rendered), listedKeys(running))
  )
}

function inputsOf({ containers = [] }: Partial<IPodSpec>): string[] {
  return containers.flatMap(({ name, env = [], volumeMounts = [] }) => [
    ...env.map((variable) => `${name} ${variable.name}`),
    ...volumeMounts.map(({ mountPath }) => `${name} ${mountPath}`),
  ])
}

function listedKeys({ volumes = [] }: Partial<IPodSpec>): string[] {
  const projected = volumes.flatMap((volume) => volume.projected?.sources ?? [])
  const sources = [
    ...volumes.map(({ secret }) => secret && { name: secret.secretName, items: secret.items }),
    ...projected.map(({ secret }) => secret),
    ...[...volumes, ...projected].map(({ configMap }) => configMap),
  ]
  return sources.flatMap((source) => source?.items?.map(({ key, path }) => `${source.name} ${key} ${path}`) ?? [])
}
