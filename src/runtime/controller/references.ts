import type { Path } from '../../kube/json.ts'
import { ConfigMap, Secret } from '../../kube/kinds.ts'
import type { StringMap } from '../../kube/objects.ts'
import { decodeData } from '../../kube/secrets.ts'
import type { ReadContext } from './context.ts'
import type { Finding } from './problems.ts'
import { InvalidInput } from './problems.ts'

/** What `Referenced.read` is to read, and whom its errors blame. */
export interface Reference {
  kind: 'Secret' | 'ConfigMap'
  name: string
  /** The field that names it. */
  path: Path
  /** Ends the reasons, which begin with `Missing` or `Invalid`. */
  reason: string
}

/**
 * The values of a Secret or ConfigMap that a spec names. Its errors name the object and the key, and never a value.
 *
 * @example
 * const login = await Referenced.read(context, { kind: 'Secret', name, path: ['spec', 'login'], reason: 'Login' })
 * const { username, password } = login.required('username', 'password')
 */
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
    if (!values) throw new InvalidInput(`Missing${reason}`, { path, ...absenceOf(kind, name) })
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

  /** For values that a program pastes into its config from a variable, where a line break would end them. */
  assertOneLine(...keys: string[]): void {
    const broken = keys.find((key) => /^\s|[\r\n]./s.test(this.values[key]?.trimEnd() ?? ''))
    if (broken) this.refuse(`has a value for ${broken} that starts with a space or has several lines`)
  }

  refuse(problem: string): never {
    const { kind, name, path, reason } = this.#reference
    throw new InvalidInput(`Invalid${reason}`, {
      path,
      subject: { kind, name },
      message: `the ${kind} "${name}" ${problem}`,
    })
  }
}

/**
 * The decoded values of a Secret or ConfigMap in the resource's namespace, or undefined if there is none.
 *
 * @example const token = (await valuesOf(context, 'Secret', name))?.token
 */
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

/**
 * The finding for an object that the resource's namespace lacks.
 *
 * @example throw new InvalidInput('MissingSecret', { path: ['spec', 'secret'], ...absenceOf('Secret', name) })
 */
export function absenceOf(kind: string, name: string): Finding {
  return {
    message: `there is no ${kind} named "${name}" in this namespace`,
    subject: { kind, name },
    next: `Create the ${kind} ${name} in the same namespace`,
  }
}
