import { credentials, type Store } from './store.ts'

export const alibabacloud: Store = {
  read(secret) {
    const { endpoint, bucket } = secret.required('endpoint', 'bucket', 'access_key_id', 'secret_access_key')
    const { env, refer } = credentials(secret, {
      access_key_id: 'ALIBABA_CLOUD_ACCESS_KEY_ID',
      secret_access_key: 'ALIBABA_CLOUD_ACCESS_KEY_SECRET',
    })
    return {
      config: {
        alibaba: { endpoint, bucket, access_key_id: refer.access_key_id, access_key_secret: refer.secret_access_key },
      },
      env,
      endpoint: /^https?:\/\//.test(endpoint) && URL.canParse(endpoint) ? new URL(endpoint) : undefined,
    }
  },
}
