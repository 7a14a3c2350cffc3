import type { Path } from '../../kube/json.ts'
import { ConfigMap, Secret } from '../../kube/kinds.ts'
import type { StringMap } from '../../kube/objects.ts'
import { decodeData } from '../../kube/secrets.ts'
import type { ReadContext } from '../../runtime/controller.ts'
import { InvalidInput } from '../../runtime/problems.ts'
import type { CaReference } from './api/tenants.ts'

export const DEFAULT_CA_KEY = 'service-ca.crt'

export interface Reference {
  kind: 'Secret' | 'ConfigMap'
  name: string
  /** The field that names it. */
  path: Path
  /** Ends the reasons, which begin with `Missing` or `Invalid`. */
  reason: string
}

/** The values of a Secret or ConfigMap that a spec names. Its errors name the object and the key, and never a value. */
export class Referenced {
  readonly values: StringMap
  readonly #reference: Reference

  private constructor(reference: Reference, values: StringMap) {
    this.#reference = reference
    this.values = values
  }

  static async read(context: ReadContext, reference: Reference): Promise<Referenced> {
    const { kind, name, path, reason } = reference
    const values = /^[a-z\d]/.test(name) ? await valuesOf(context, kind, name) : undefined
    if (!values)
      throw new InvalidInput(`Missing${reason}`, {
        path,
        message: `there is no ${kind} named "${name}" in this namespace`,
      })
    return new Referenced(reference, values)
  }

  get name(): string {
    return this.#reference.name
  }

  /** An empty value counts as missing. The line break that `echo` or an editor leaves is not part of a value. */
  optional(key: string): string | undefined {
    return (Object.hasOwn(this.values, key) && this.values[key]?.trim()) || undefined
  }

  /** Names every key that is missing, not only the first. */
  required<Key extends string>(...keys: Key[]): Record<Key, string> {
    const missing = keys.filter((key) => !this.optional(key))
    if (missing.length > 0) this.refuse(`has no value for ${missing.join(', ')}`)
    return Object.fromEntries(keys.map((key) => [key, this.optional(key)])) as Record<Key, string>
  }

  /** For values that Loki pastes into its config from a variable, where a line break would end them. */
  assertOneLine(...keys: string[]): void {
    const broken = keys.find((key) => /^\s|[\r\n]./s.test(this.values[key]?.trimEnd() ?? ''))
    if (broken) this.refuse(`has a value for ${broken} that starts with a space or has several lines`)
  }

  refuse(problem: string): never {
    const { kind, name, path, reason } = this.#reference
    throw new InvalidInput(`Invalid${reason}`, { path, message: `the ${kind} "${name}" ${problem}` })
  }
}

export async function valuesOf(
  context: ReadContext,
  kind: Reference['kind'],
  name: string,
): Promise<StringMap | undefined> {
  if (kind === 'Secret') {
    const secret = await context.get(Secret, name)
    return secret && decodeData(secret.data)
  }
  const configMap = await context.get(ConfigMap, name)
  return configMap && { ...decodeData(configMap.binaryData), ...configMap.data }
}

export async function readCa(
  context: ReadContext,
  { caName, caKey }: CaReference,
  path: Path,
  reason: string,
): Promise<{ key: string; pem: string }> {
  const key = caKey || DEFAULT_CA_KEY
  const configMap = await Referenced.read(context, {
    kind: 'ConfigMap',
    name: caName,
    path: [...path, 'caName'],
    reason,
  })
  configMap.required(key)
  return { key, pem: configMap.values[key] ?? '' }
}
