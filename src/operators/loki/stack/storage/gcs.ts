import type { Referenced } from 'keelson'
import { dig } from 'keelson/kube'
import { MANAGED_SECRET_DIR, refuseInManagedMode, SECRET_DIR, type Store, TOKEN_FILE } from './store.ts'

export const gcs: Store = {
  takesTokens: true,
  looksLikeToken: (secret) => dig(googleKey(secret), 'type') === 'external_account',
  read(secret, mode) {
    const { bucketname } = secret.required(
      'bucketname',
      ...{ static: ['key.json'], token: ['key.json', 'audience'], 'token-cco': [] }[mode],
    )
    if (mode === 'token-cco') refuseInManagedMode(secret, 'key.json')
    if (dig(googleKey(secret), 'credential_source', 'file') !== TOKEN_FILE && mode === 'token') {
      secret.refuse(`has a key.json whose credential_source.file is not ${TOKEN_FILE}`)
    }
    const keyFile = mode === 'token-cco' ? `${MANAGED_SECRET_DIR}/service_account.json` : `${SECRET_DIR}/key.json`
    return {
      config: { gcs: { bucket_name: bucketname } },
      env: [{ name: 'GOOGLE_APPLICATION_CREDENTIALS', value: keyFile }],
      audience: mode === 'static' ? undefined : (secret.optional('audience') ?? 'openshift'),
    }
  },
}

function googleKey(secret: Referenced): unknown {
  try {
    return JSON.parse(secret.optional('key.json') ?? 'null')
  } catch {
    return secret.refuse('has a key.json that is not JSON')
  }
}
