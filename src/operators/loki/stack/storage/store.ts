import type { Referenced } from 'keelson'
import { fromSecret } from 'keelson/kube'
import type { IEnvVar } from 'kubernetes-models/v1'
import type { CredentialMode } from '../../api/lokistack.ts'
import { variable } from '../config/expansion.ts'

export const SECRET_DIR = '/etc/storage/secrets'

export const MANAGED_SECRET_DIR = '/etc/storage/token-auth'

export const TOKEN_DIR = '/var/run/secrets/storage/serviceaccount'

export const TOKEN_FILE = `${TOKEN_DIR}/token`

/** How Loki reaches one bucket. */
export interface Bucket {
  /** Its block under `common.storage.object_store`. */
  config: Record<string, object>
  env: IEnvVar[]
  /** Whom the projected token is for, in the token modes. */
  audience?: string
  /** Set where the Secret says at which address the store is. */
  endpoint?: URL
}

export interface Store {
  /** The modes beside static. */
  takesTokens?: boolean
  /** Whether a Secret with no stated mode is one for a token. */
  looksLikeToken?(secret: Referenced): boolean
  /** @param managedSecret the name of the Secret that OpenShift fills in mode token-cco */
  read(secret: Referenced, mode: CredentialMode, managedSecret: string): Bucket
}

/** Passes keys of the Secret as variables, so that no credential is in the ConfigMap. */
export function credentials<Key extends string>(
  secret: Referenced,
  variables: Record<Key, string>,
): { env: IEnvVar[]; refer: Record<Key, unknown> } {
  const entries = Object.entries<string>(variables)
  secret.required(...Object.keys(variables))
  secret.assertOneLine(...Object.keys(variables))
  return {
    env: entries.map(([key, name]) => fromSecret(name, secret.name, key)),
    refer: Object.fromEntries(entries.map(([key, name]) => [key, variable(name)])) as Record<Key, unknown>,
  }
}

export function refuseInManagedMode(secret: Referenced, ...keys: string[]): void {
  const present = keys.filter((key) => secret.optional(key))
  if (present.length > 0) secret.refuse(`has ${present.join(', ')}, which OpenShift supplies in mode token-cco`)
}
