import { isRecord, type Path } from 'keelson/kube'
import type { IEnvVar } from 'kubernetes-models/v1'

const REFERENCE = /\$\$|\$\{(?:([a-z]+):(?!-))?([^{}]*?)(?::-([^{}]*))?\}/g

/**
 * A part of a collector's config for a program that expands nothing, with the values that `env` states in plain text.
 * A bare `${NAME}` that is not in `env` stays, since it may be a group of a regular expression.
 *
 * @param unresolved hears of a reference that only a running collector could expand
 */
export function withVariables(
  value: unknown,
  env: IEnvVar[] | undefined,
  path: Path = [],
  unresolved?: (path: Path, reference: string) => void,
): unknown {
  if (Array.isArray(value)) return value.map((item, index) => withVariables(item, env, [...path, index], unresolved))
  if (isRecord(value))
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [key, withVariables(item, env, [...path, key], unresolved)]),
    )
  if (typeof value !== 'string') return value
  return value.replace(REFERENCE, (reference, scheme?: string, name?: string, fallback?: string) => {
    const variable = (scheme ?? 'env') === 'env' ? env?.findLast((one) => one.name === name) : undefined
    if (!scheme && !variable) return reference
    const stated = variable ? (variable.valueFrom ? undefined : (variable.value ?? '')) : scheme === 'env' && fallback
    if (typeof stated === 'string' && !stated.includes('$(')) return stated
    unresolved?.(path, reference)
    return reference
  })
}
