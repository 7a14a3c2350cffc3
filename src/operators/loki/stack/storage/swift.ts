import { credentials, type Store } from './store.ts'

export const swift: Store = {
  read(secret) {
    const required = secret.required(
      'auth_url',
      'username',
      'user_domain_name',
      'user_domain_id',
      'user_id',
      'password',
      'domain_id',
      'domain_name',
      'container_name',
    )
    const { env, refer } = credentials(secret, { username: 'SWIFT_USERNAME', password: 'SWIFT_PASSWORD' })
    const project = ['project_id', 'project_name', 'project_domain_id', 'project_domain_name'].map((key) => [
      key,
      secret.optional(key),
    ])
    const endpoint = URL.canParse(required.auth_url) ? new URL(required.auth_url) : undefined
    return {
      config: {
        swift: { ...required, ...refer, ...Object.fromEntries(project), region_name: secret.optional('region') },
      },
      env,
      endpoint,
    }
  },
}
