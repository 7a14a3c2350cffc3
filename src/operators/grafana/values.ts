import { type HookContext, InvalidInput, type ReadContext } from 'keelson'
import { absenceOf } from 'keelson/advanced'
import { ConfigMap, type Path, Secret } from 'keelson/kube'
import type { IPolicyRule } from 'kubernetes-models/rbac.authorization.k8s.io/v1'
import type { KeySelector, ValueSource } from './api/common.ts'

export interface Value {
  bytes: Buffer
  /** The UID of the object that contains it. Only its readers know that, so it can key a hash that others may see. */
  holder: string
  /** The name of that object. */
  name: string
}

/** The Secret or ConfigMap may be applied next, so this is a wait as much as a mistake. */
export const MISSING_REFERENCE = 'MissingReference'

export const SECRET_WITHHELD = 'SecretWithheld'

/** What it takes to read these Secrets, or with no names all of a namespace's. */
export function readingSecrets(names: string[]): IPolicyRule[] {
  const resourceNames = names.length > 0 ? [...new Set(names)] : undefined
  return [{ apiGroups: [''], resources: ['secrets'], verbs: ['get'], resourceNames }]
}

/** Nothing tells of a change of somebody's permissions, so a refusal is looked at again after this long. */
export function recheckPermissions(context: HookContext): void {
  context.wakeAt(new Date(context.now.getTime() + 60_000))
}

/**
 * Reads the one key that `source` names. Undefined means that it is absent and optional.
 *
 * @param at where `source` sits in its resource
 */
export async function readValue(source: ValueSource, at: Path, context: ReadContext): Promise<Value | undefined> {
  const { secretKeyRef, configMapKeyRef } = source
  if (secretKeyRef && !configMapKeyRef) return readSecretKey(secretKeyRef, [...at, 'secretKeyRef'], context)
  if (configMapKeyRef && !secretKeyRef) return readConfigMapKey(configMapKeyRef, [...at, 'configMapKeyRef'], context)
  throw new InvalidInput('InvalidSpec', { path: at, message: 'needs exactly one of secretKeyRef and configMapKeyRef' })
}

export async function readSecretKey(ref: KeySelector, at: Path, context: ReadContext): Promise<Value | undefined> {
  const secret = ref.name ? await context.get(Secret, ref.name) : undefined
  return pick(ref, at, Secret.kind, secret && { uid: secret.metadata.uid, encoded: secret.data })
}

export async function readConfigMapKey(ref: KeySelector, at: Path, context: ReadContext): Promise<Value | undefined> {
  const map = ref.name ? await context.get(ConfigMap, ref.name) : undefined
  return pick(ref, at, ConfigMap.kind, map && { uid: map.metadata.uid, plain: map.data, encoded: map.binaryData })
}

/** For a user name, password or token, where the line break that `echo` or an editor adds is never meant. */
export function asCredential({ bytes }: Value): string {
  return new TextDecoder().decode(bytes).replace(/(?<![\r\n])[\r\n]+$/, '')
}

/** For a message of a program that has been given them. */
export function withoutSecrets(message: string, secrets: Value[]): string {
  const forms = secrets
    .map(asCredential)
    .filter(Boolean)
    .flatMap((text) => [text, JSON.stringify(text).slice(1, -1), encodeURIComponent(text)])
  return forms.reduce((text, form) => text.replaceAll(form, '[secret]'), message)
}

interface Keys {
  uid?: string
  plain?: Record<string, string>
  encoded?: Record<string, string>
}

function pick({ name, key, optional }: KeySelector, path: Path, kind: string, found?: Keys): Value | undefined {
  const { uid: holder = '', plain = {}, encoded = {} } = found ?? {}
  if (Object.hasOwn(plain, key)) return { bytes: Buffer.from(plain[key] ?? ''), holder, name }
  if (Object.hasOwn(encoded, key)) return { bytes: Buffer.from(encoded[key] ?? '', 'base64'), holder, name }
  if (optional) return undefined
  const keys = Object.keys({ ...plain, ...encoded }).sort()
  if (!found) throw new InvalidInput(MISSING_REFERENCE, { path, ...absenceOf(kind, name) })
  const message = `the ${kind} "${name}" has no key ${key}. It has ${keys.join(', ') || 'none'}`
  throw new InvalidInput(MISSING_REFERENCE, { path, message, subject: { kind, name: name } })
}
