import type { Referenced } from 'keelson'
import { fromSecret } from 'keelson/kube'
import { credentials, refuseInManagedMode, type Store, TOKEN_FILE } from './store.ts'

const AZURE_SUFFIXES = new Map([
  ['AzureGlobal', 'blob.core.windows.net'],
  ['AzurePublicCloud', 'blob.core.windows.net'],
  ['AzureChinaCloud', 'blob.core.chinacloudapi.cn'],
  ['AzureGermanCloud', 'blob.core.cloudapi.de'],
  ['AzureUSGovernment', 'blob.core.usgovcloudapi.net'],
])

const AZURE_IDENTITY = ['client_id', 'tenant_id', 'subscription_id']

export const azure: Store = {
  takesTokens: true,
  looksLikeToken: (secret) => secret.optional('client_id') !== undefined,
  read(secret, mode, managedSecret) {
    const { container, account_name } = secret.required(
      'container',
      'account_name',
      ...{ static: ['account_key'], token: AZURE_IDENTITY, 'token-cco': [] }[mode],
    )
    const config = {
      container_name: container,
      // It says where the logs are, so a pod that restarts must not read it from an edited Secret.
      account_name,
      endpoint_suffix: azureSuffix(secret),
    }
    if (mode === 'static') {
      if (secret.optional('audience')) secret.refuse('has an audience, which only the token modes use')
      if (!/^([A-Za-z\d+/]{4})*([A-Za-z\d+/]{2}==|[A-Za-z\d+/]{3}=)?$/.test(secret.optional('account_key') ?? ''))
        secret.refuse('has an account_key that is not base64')
      const key = credentials(secret, { account_key: 'AZURE_STORAGE_ACCOUNT_KEY' })
      return { config: { azure: { ...config, account_key: key.refer.account_key } }, env: key.env }
    }
    if (mode === 'token-cco') refuseInManagedMode(secret, 'account_key', ...AZURE_IDENTITY)
    const identity = AZURE_IDENTITY.map((key) =>
      mode === 'token'
        ? fromSecret(`AZURE_${key.toUpperCase()}`, secret.name, key)
        : fromSecret(`AZURE_${key.toUpperCase()}`, managedSecret, `azure_${key}`),
    )
    return {
      config: { azure: config },
      env: [...identity, { name: 'AZURE_FEDERATED_TOKEN_FILE', value: TOKEN_FILE }],
      audience: secret.optional('audience') ?? 'api://AzureADTokenExchange',
    }
  },
}

function azureSuffix(secret: Referenced): string {
  const [environment, suffix] = [secret.optional('environment'), secret.optional('endpoint_suffix')]
  if (environment && !AZURE_SUFFIXES.has(environment))
    secret.refuse(`has an environment that is none of ${[...AZURE_SUFFIXES.keys()].join(', ')}`)
  const known = [...new Set(AZURE_SUFFIXES.values())]
  if (suffix && !known.includes(suffix)) secret.refuse(`has an endpoint_suffix that is none of ${known.join(', ')}`)
  return (
    suffix ?? AZURE_SUFFIXES.get(environment ?? '') ?? secret.refuse('has no value for environment or endpoint_suffix')
  )
}
