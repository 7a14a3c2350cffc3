/** The Secrets that a stack makes: its carriers' token, and the certificates with which tenants read. */
import { randomBytes } from 'node:crypto'
import { holdingGenerated, inheritedLabels, type RenderContext, valuesOf, withPolicy } from 'keelson'
import { type Issued, issuedIn, keepOrRenewCa, withoutRuntimeKeys } from 'keelson/advanced'
import {
  ConfigMap,
  DAY_MS,
  decodeData,
  type KubeObject,
  make,
  type ObjectMeta,
  Secret,
  type StringMap,
} from 'keelson/kube'
import type { LokiAccess } from '../../loki/api/access.ts'
import { TENANT_LABEL, type TelemetryStack } from '../api/telemetry-stack.ts'
import { stackLabels, tenantLabels } from './part.ts'

const YEAR_MS = 365 * DAY_MS
/** A tenant may copy its certificate elsewhere, and then has a fifth of a year to fetch the next. */
const LIFETIMES = {
  caValidity: 10 * YEAR_MS,
  caRefresh: 8 * YEAR_MS,
  certValidity: YEAR_MS,
  certRefresh: 0.8 * YEAR_MS,
}

interface KeyOf {
  name: string
  key: string
}

type Named = Pick<TelemetryStack, 'metadata'>

/** Whoever shows it to the collector is believed about a line's tenant and namespace. */
export function tokenSecret({ metadata }: Named): KeyOf {
  return { name: `${metadata.name}-otlp-token`, key: 'token' }
}

/** A CA of their own, since Loki itself lets any certificate of its CA read every tenant. */
export function tenantsCa({ metadata }: Named): KeyOf {
  return { name: `${metadata.name}-tenants-ca`, key: 'ca.crt' }
}

export function credentialName({ metadata }: Named, tenant: string): string {
  return `${metadata.name}-tenant-${tenant}`
}

/** The gateway knows a client by the first name in its certificate. */
export function credentialSubject(tenant: string): string {
  return `${tenant}.tenants.keelson.dev`
}

function metadataOf(stack: TelemetryStack, name: string, labels?: StringMap): ObjectMeta {
  return { name, labels: { ...inheritedLabels(stack.metadata), ...stackLabels(stack), ...labels } }
}

export async function carriersToken(
  stack: TelemetryStack,
  context: RenderContext,
): Promise<{ token: string; secret: KubeObject }> {
  const { name, key } = tokenSecret(stack)
  const stored = decodeData((await context.current(Secret, name))?.data)[key]
  const token = stored || (await context.generate(() => randomBytes(32).toString('hex'), '<generated>'))
  const secret = make(Secret, metadataOf(stack, name), { stringData: { [key]: token } })
  return { token, secret: stored ? secret : withPolicy(secret, { apply: 'first' }) }
}

export async function tenantCredentials(
  stack: TelemetryStack,
  { gateway }: LokiAccess,
  context: RenderContext,
): Promise<KubeObject[]> {
  if (!gateway || !stack.spec.tenants?.length) return []
  const { secretName, configMapName = '', key = '' } = gateway.ca ?? {}
  const source =
    gateway.ca && (await valuesOf(context, secretName ? 'Secret' : 'ConfigMap', secretName ?? configMapName))
  const trusted = source?.[key]
  const credentials = stack.spec.tenants.map((tenant) => ({
    tenant: tenant.name,
    metadata: metadataOf(stack, credentialName(stack, tenant.name), tenantLabels(stack, tenant)),
    others: { url: `${gateway.url}/${tenant.name}`, ...(trusted && { 'ca.crt': trusted }) },
  }))
  return issue(stack, credentials, context)
}

/** Those that exist, whatever the spec says now. */
export async function renewedCredentials(stored: KubeObject, context: RenderContext): Promise<KubeObject[]> {
  const credentials = context.existing(Secret).flatMap(({ metadata: { name, labels }, data }) => {
    const tenant = labels?.[TENANT_LABEL]
    return tenant ? { tenant, metadata: withoutRuntimeKeys({ name, labels }), others: decodeData(data) } : []
  })
  return credentials.length > 0 ? issue(stored as TelemetryStack, credentials, context) : []
}

interface Credential {
  tenant: string
  metadata: ObjectMeta
  /** What its Secret contains beside the pair. */
  others: StringMap
}

async function issue(stack: TelemetryStack, credentials: Credential[], context: RenderContext): Promise<KubeObject[]> {
  const { name, key } = tenantsCa(stack)
  const read = async (secret: string): Promise<Issued | undefined> => issuedIn(await context.current(Secret, secret))
  const published = (await context.current(ConfigMap, name))?.data?.[key]
  const options = { secretName: name, stored: await read(name), published, lifetimes: LIFETIMES }
  const ca = await keepOrRenewCa(stack.metadata.namespace ?? '', options, context)
  const secretOf = (metadata: ObjectMeta, { cert, key }: Issued, others?: StringMap): KubeObject =>
    make(Secret, metadata, { type: 'kubernetes.io/tls', stringData: { ...others, 'tls.crt': cert, 'tls.key': key } })
  const secrets = credentials.map(async ({ tenant, metadata, others }) => {
    const subject = { commonName: tenant, hosts: [credentialSubject(tenant)] }
    return secretOf(metadata, await ca.certify(await read(metadata.name), subject), others)
  })
  return [
    withPolicy(holdingGenerated(secretOf(metadataOf(stack, name), ca)), ca.policy),
    make(ConfigMap, metadataOf(stack, name), { data: { [key]: ca.bundle } }),
    ...(await Promise.all(secrets)),
  ]
}
