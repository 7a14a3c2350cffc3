import { InvalidInput, Referenced, type RenderContext } from 'keelson'
import { parseResource } from 'keelson/advanced'
import { fromSecret, type KubeObject, plain, Service } from 'keelson/kube'
import { type Alertmanager, type Relabel, type RemoteWrite, RulerConfig } from '../../api/ruler-config.ts'
import { checkRulerConfig } from '../../rules/validation.ts'
import { DEFAULT_CA_KEY } from '../ca.ts'
import { RULER } from '../components.ts'
import { variable } from '../config/expansion.ts'
import { combine, hashOfValues, mounted, type PodPart, rollOn } from '../pod-parts.ts'
import type { Stack } from '../stack.ts'
import { ruleShards } from './files.ts'

const PLATFORM_CA_DIR = '/var/run/ca/alertmanager'
const PLATFORM_CA_FILE = `${PLATFORM_CA_DIR}/${DEFAULT_CA_KEY}`
const ACCOUNT_TOKEN_FILE = '/var/run/secrets/kubernetes.io/serviceaccount/token'
const BEARER_DIR = '/etc/loki/remote-write'
export const PLATFORM_MONITORING = 'openshift-monitoring'
export const USER_MONITORING = 'openshift-user-workload-monitoring'

export interface Ruler {
  /** What the RulerConfig adds to Loki's `ruler` block. */
  config: object
  alertmanagerByTenant: Map<string, object>
  remoteWriteHeaders?: object
  /** The addresses that it sends to. */
  destinations: string[]
  configMaps: KubeObject[]
  pod: PodPart
}

export async function readRuler(stack: Stack, context: RenderContext): Promise<Ruler> {
  const spec = await readRulerConfig(stack, context)
  const platform = stack.hasOpenShiftTenants ? await platformAlertmanagers(stack, context) : {}
  const overrides = Object.entries(spec?.overrides ?? {}).flatMap(([tenant, { alertmanager }]) =>
    alertmanager ? [[tenant, alertmanager] as const] : [],
  )
  const byTenant = new Map([
    ...(platform.application ? [['application', platform.application] as const] : []),
    ...overrides,
  ])
  const alertmanager = spec?.alertmanager ?? platform.main
  const queue = alertmanager?.notificationQueue
  const remote = spec?.remoteWrite?.enabled ? await remoteWrite(spec.remoteWrite, context) : undefined
  const { configMaps, pod } = await ruleShards(stack, context)
  return {
    config: {
      evaluation_interval: inHours(spec?.evaluationInterval),
      poll_interval: inHours(spec?.pollInterval),
      ...(alertmanager && alertmanagerConfig(alertmanager)),
      // Loki has these for all tenants together, and does not start if a tenant's overrides name them.
      external_url: alertmanager?.externalUrl,
      external_labels: alertmanager?.externalLabels,
      for_outage_tolerance: inHours(queue?.forOutageTolerance),
      for_grace_period: inHours(queue?.forGracePeriod),
      resend_delay: inHours(queue?.resendDelay),
      remote_write: remote?.config,
    },
    alertmanagerByTenant: new Map([...byTenant].map(([tenant, own]) => [tenant, alertmanagerConfig(own)])),
    remoteWriteHeaders: remote && spec?.remoteWrite?.client?.additionalHeaders,
    destinations: [spec?.alertmanager ?? [], overrides.map(([, own]) => own)]
      .flat()
      .flatMap(({ endpoints }) => endpoints)
      .concat(remote?.destinations ?? []),
    configMaps,
    pod: combine(
      pod,
      remote?.pod,
      stack.hasOpenShiftTenants && platformClient(stack, !spec?.alertmanager?.endpoints.length),
    ),
  }
}

async function readRulerConfig(stack: Stack, context: RenderContext): Promise<RulerConfig['spec'] | undefined> {
  const stored = await context.get(RulerConfig, stack.name)
  try {
    const config = stored && parseResource(RulerConfig, stored)
    const reject = (path: readonly (string | number)[], message: string): never => {
      throw new InvalidInput('InvalidSpec', { path, message })
    }
    if (config) checkRulerConfig(config, { reject })
    return config?.spec
  } catch (error) {
    if (!(error instanceof InvalidInput)) throw error
    throw new InvalidInput('InvalidRulerConfig', {
      path: ['spec', 'rules'],
      message: `RulerConfig ${stack.name}: ${error.message}`,
    })
  }
}

function alertmanagerConfig(alertmanager: Alertmanager): object {
  const { tls, basicAuth, headerAuth } = alertmanager.client ?? {}
  const client = {
    tls_ca_path: tls?.caPath,
    tls_cert_path: tls?.certPath,
    tls_key_path: tls?.keyPath,
    tls_server_name: tls?.serverName,
    tls_insecure_skip_verify: tls?.insecureSkipVerify,
    basic_auth_username: basicAuth?.username,
    basic_auth_password: basicAuth?.password,
    type: headerAuth?.type,
    credentials: headerAuth?.credentials,
    credentials_file: headerAuth?.credentialsFile,
  }
  return plain({
    alertmanager_url: alertmanager.endpoints.join(','),
    enable_alertmanager_v2: alertmanager.enableV2,
    enable_alertmanager_discovery: alertmanager.discovery?.enableSRV,
    alertmanager_refresh_interval: inHours(alertmanager.discovery?.refreshInterval),
    notification_queue_capacity: alertmanager.notificationQueue?.capacity,
    notification_timeout: inHours(alertmanager.notificationQueue?.timeout),
    alert_relabel_configs: alertmanager.relabelConfigs?.map(relabelConfig),
    alertmanager_client: alertmanager.client && client,
  })
}

function relabelConfig({ sourceLabels, targetLabel, ...same }: Relabel): object {
  // Prometheus refuses these two actions with any field beside regex.
  if (same.action === 'labeldrop' || same.action === 'labelkeep') return { action: same.action, regex: same.regex }
  return { source_labels: sourceLabels, target_label: targetLabel, ...same }
}

async function remoteWrite(
  { client, queue, refreshPeriod }: RemoteWrite,
  context: RenderContext,
): Promise<{ config: object; pod: PodPart; destinations: string[] } | undefined> {
  if (!client) return undefined
  const secret = await Referenced.read(context, {
    kind: 'Secret',
    name: client.authorizationSecretName,
    path: ['spec', 'rules'],
    reason: 'RulerSecret',
  })
  const keys = client.authorization === 'basic' ? ['username', 'password'] : ['bearer_token']
  const nameOf = (key: string): string => `RULER_REMOTE_WRITE_${key.toUpperCase()}`
  const values = secret.required(...keys)
  secret.assertOneLine(...keys)
  // Loki copies this block for each tenant, and the copy of an inline token is the text "<secret>".
  const authorization =
    client.authorization === 'basic'
      ? { basic_auth: { username: variable(nameOf('username')), password: variable(nameOf('password')) } }
      : { authorization: { type: 'Bearer', credentials_file: `${BEARER_DIR}/bearer_token` } }
  const settings = {
    name: client.name,
    url: client.url,
    remote_timeout: inHours(client.timeout),
    proxy_url: client.proxyUrl,
    follow_redirects: client.followRedirects,
    headers: client.additionalHeaders,
    ...authorization,
    write_relabel_configs: client.relabelConfigs?.map(relabelConfig),
    queue_config: queue && {
      capacity: queue.capacity,
      min_shards: queue.minShards,
      max_shards: queue.maxShards,
      max_samples_per_send: queue.maxSamplesPerSend,
      batch_send_deadline: inHours(queue.batchSendDeadline),
      min_backoff: inHours(queue.minBackOffPeriod),
      max_backoff: inHours(queue.maxBackOffPeriod),
    },
  }
  return {
    config: { enabled: true, config_refresh_period: inHours(refreshPeriod), clients: { default: settings } },
    pod: combine(
      client.authorization === 'basic'
        ? { env: keys.map((key) => fromSecret(nameOf(key), secret.name, key)) }
        : mounted('remote-write', BEARER_DIR, { secret: { secretName: secret.name } }),
      rollOn('ruler-secret-hash', hashOfValues(values)),
    ),
    destinations: [client.proxyUrl || client.url],
  }
}

/** OpenShift's own Alertmanagers, where it runs them. Applications' alerts go to the one for user workloads. */
async function platformAlertmanagers(
  { settings }: Stack,
  context: RenderContext,
): Promise<{ main?: Alertmanager; application?: Alertmanager }> {
  const discovered = async (namespace: string): Promise<Alertmanager | undefined> =>
    (await context.get(Service, 'alertmanager-operated', namespace)) && {
      endpoints: [`https://_web._tcp.alertmanager-operated.${namespace}.svc`],
      enableV2: true,
      discovery: { enableSRV: true, refreshInterval: '1m' },
    }
  const application = await discovered(USER_MONITORING)
  const client = {
    tls: {
      caPath: PLATFORM_CA_FILE,
      serverName: `alertmanager-user-workload.${USER_MONITORING}.svc.${settings.clusterDomain}`,
    },
    headerAuth: { type: 'Bearer', credentialsFile: ACCOUNT_TOKEN_FILE },
  }
  return { main: await discovered(PLATFORM_MONITORING), application: application && { ...application, client } }
}

/** @param isDefault false when the RulerConfig names another Alertmanager, which must not be sent the ruler's token */
function platformClient(stack: Stack, isDefault: boolean): PodPart {
  const bundle = stack.child(RULER, 'ca-bundle')
  const args = [
    `-ruler.alertmanager-client.tls-ca-path=${PLATFORM_CA_FILE}`,
    `-ruler.alertmanager-client.tls-server-name=alertmanager-main.${PLATFORM_MONITORING}.svc.${stack.settings.clusterDomain}`,
    `-ruler.alertmanager-client.credentials-file=${ACCOUNT_TOKEN_FILE}`,
  ]
  return combine(
    mounted(bundle, PLATFORM_CA_DIR, { configMap: { name: bundle, defaultMode: 0o644 } }, { readOnly: true }),
    isDefault && { args },
  )
}

/** The CRD allows an empty duration, and days, weeks and years. Most of Loki's settings know no unit above the hour. */
function inHours(duration: string | undefined): string | undefined {
  const [long = '', ...counts] = /^(?:(\d+)y)?(?:(\d+)w)?(?:(\d+)d)?(?:(\d+)h)?/.exec(duration ?? '') ?? []
  if (!long) return duration || undefined
  const hours = [365 * 24, 7 * 24, 24, 1].reduce((sum, each, index) => sum + each * Number(counts[index] ?? 0), 0)
  return duration?.replace(long, `${hours}h`)
}
