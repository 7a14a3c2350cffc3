import { InvalidInput, type ReadContext } from 'keelson'
import { type Deployment, decodeData, type ObjectName, type ObjectOf, type Path, Secret } from 'keelson/kube'
import type { IContainer } from 'kubernetes-models/v1'
import type { KeySelector } from '../api/common.ts'
import type { ClientTls, GrafanaSpec } from '../api/grafana.ts'
import type { Access } from '../client/client.ts'
import { basicAuth } from '../http/basic-auth.ts'
import { ADMIN_PASSWORD, ADMIN_USER } from '../instance/admin-secret.ts'
import { CONTAINER_NAME } from '../instance/pod.ts'
import type { Settings } from '../settings.ts'
import { asCredential, MISSING_REFERENCE, readSecretKey, readValue, SECRET_WITHHELD } from '../values.ts'

const DEFAULT_TIMEOUT_SECONDS = 10

export interface Target {
  spec: Pick<GrafanaSpec, 'client' | 'external' | 'config'>
  url: string
  /** Why a Secret in another namespace must not be read, if it must not. */
  refusalOf(secret: Required<ObjectName>): Promise<string | undefined>
  /** As it is in the cluster, since what runs may be older or newer than what we render. */
  deployment?: ObjectOf<typeof Deployment>
}

/** How to reach an instance and sign in to it. */
export async function accessTo(target: Target, settings: Settings, context: ReadContext): Promise<Access> {
  const { client = {}, external } = target.spec
  const { timeout = DEFAULT_TIMEOUT_SECONDS, headers } = client
  if (!URL.canParse(target.url)) throw invalid(['spec', ...(external ? ['external', 'url'] : [])], 'gives no valid URL')
  return {
    url: target.url,
    headers,
    authorization: client.useKubeAuth ? operatorToken(target.url, settings) : await authorization(target, context),
    tls: await tlsOptions(target, context),
    timeoutMs: timeout > 0 ? timeout * 1000 : undefined,
    useProxy: external !== undefined,
    connectTo: external ? undefined : settings.grafanaConnectTo,
  }
}

/** Whoever gets the token can act as the operator in every Grafana that trusts it, and an author chooses even the image. */
function operatorToken(url: string, { grafanaTokenUrls, grafanaTokenFile }: Settings): Access['authorization'] {
  const { origin, pathname } = new URL(url)
  const address = (origin + pathname).replace(/(?<!\/)\/+$/, '')
  if (grafanaTokenUrls.some((pattern) => matchesUrl(pattern, address))) return { tokenFile: grafanaTokenFile }
  throw invalid(
    ['spec', 'client', 'useKubeAuth'],
    `the operator may not send its token to ${address}. To allow that, run it with --grafana-token-urls=${address}`,
  )
}

/** A wildcard stops at a slash, so that a path cannot pass for the end of a host's name. Alone, it matches every URL. */
function matchesUrl(pattern: string, address: string): boolean {
  const parts = pattern.replace(/(?<!\/)\/+$/, '').split('*')
  const escaped = parts.map((part) => part.replace(/[^\w]/g, '\\$&'))
  return pattern === '*' || new RegExp(`^${escaped.join('[^/]*')}$`, 'i').test(address)
}

async function authorization({ spec, deployment }: Target, context: ReadContext): Promise<string | undefined> {
  const { external, config } = spec
  const fromExternal = async (field: 'apiKey' | 'adminUser' | 'adminPassword'): Promise<string | undefined> => {
    const value = external?.[field] && (await readSecretKey(external[field], ['spec', 'external', field], context))
    return value && asCredential(value)
  }
  const token = await fromExternal('apiKey')
  if (token) return `Bearer ${token.trim()}`

  const container = deployment?.spec?.template.spec?.containers.find(({ name }) => name === CONTAINER_NAME)
  const setting = async (name: string, key: string): Promise<string | undefined> => {
    const text = (await variable(container, name, context)) ?? config?.security?.[key]
    return text && container ? expanded(text, container, ['spec', 'config', 'security', key], context) : text
  }
  const user = (await fromExternal('adminUser')) ?? (await setting(ADMIN_USER, 'admin_user'))
  const password = (await fromExternal('adminPassword')) ?? (await setting(ADMIN_PASSWORD, 'admin_password'))
  // A proxy in front of Grafana may go by a header or a client certificate instead.
  return password === undefined ? undefined : basicAuth(user ?? 'admin', password)
}

/** Grafana replaces `${NAME}` and `$__env{NAME}` in every setting, whether that comes from its file or from a variable. */
async function expanded(text: string, container: IContainer, path: Path, context: ReadContext): Promise<string> {
  if (/\$__(file|vault)\{[^}]+\}/.test(text))
    throw invalid(path, 'is read by Grafana from where Keelson cannot look. Give it in a variable, from a Secret')
  const parts = text.split(/\$(?:__env)?\{([^}]+)\}/)
  const values = parts.map(async (part, index) =>
    index % 2 ? ((await variable(container, part, context)) ?? '') : part,
  )
  return (await Promise.all(values)).join('')
}

/** The value as the container gets it, a final line break included, since that is what Grafana has stored. */
async function variable(
  container: IContainer | undefined,
  name: string,
  context: ReadContext,
): Promise<string | undefined> {
  const { value, valueFrom } = container?.env?.findLast((candidate) => candidate.name === name) ?? {}
  const named = (ref?: Partial<KeySelector>): KeySelector | undefined => ref && { name: '', key: '', ...ref }
  const read = async (
    source: Partial<Record<'secretKeyRef' | 'configMapKeyRef', Partial<KeySelector>>>,
  ): Promise<string | undefined> => {
    const refs = { secretKeyRef: named(source.secretKeyRef), configMapKeyRef: named(source.configMapKeyRef) }
    if (!refs.secretKeyRef && !refs.configMapKeyRef) return undefined
    return (await readValue(refs, ['spec', 'deployment', name], context))?.bytes.toString()
  }
  if (value !== undefined || valueFrom) return value ?? read(valueFrom ?? {})
  for (const { prefix = '', secretRef, configMapRef } of container?.envFrom?.toReversed() ?? []) {
    const key = { key: name.slice(prefix.length), optional: true }
    const found =
      name.startsWith(prefix) &&
      (await read({
        secretKeyRef: secretRef && { ...secretRef, ...key },
        configMapKeyRef: configMapRef && { ...configMapRef, ...key },
      }))
    if (found) return found
  }
  return undefined
}

export function tlsOf({ client, external }: Target['spec']): ClientTls | undefined {
  return client?.tls ?? external?.tls
}

async function tlsOptions({ spec, refusalOf }: Target, context: ReadContext): Promise<Access['tls']> {
  const tls = tlsOf(spec)
  if (tls?.insecureSkipVerify) return { rejectUnauthorized: false }
  const { name, namespace } = tls?.certSecretRef ?? {}
  if (!name) return undefined
  const path = ['spec', spec.client?.tls ? 'client' : 'external', 'tls', 'certSecretRef']
  const refusal = namespace && (await refusalOf({ namespace, name }))
  if (refusal) throw new InvalidInput(SECRET_WITHHELD, { path, message: `is in another namespace, and ${refusal}` })
  const secret = await context.get(Secret, name, namespace || undefined)
  if (!secret) throw new InvalidInput(MISSING_REFERENCE, { path, message: `there is no Secret named "${name}"` })
  const { 'ca.crt': ca, 'tls.crt': cert, 'tls.key': key } = decodeData(secret.data)
  if (!cert !== !key || !(ca || cert))
    throw invalid(path, `the Secret "${name}" needs ca.crt, or both tls.crt and tls.key, or all three`)
  return { ca: ca || undefined, cert: cert || undefined, key: key || undefined }
}

function invalid(path: Path, message: string): InvalidInput {
  return new InvalidInput('InvalidSpec', { path, message })
}
