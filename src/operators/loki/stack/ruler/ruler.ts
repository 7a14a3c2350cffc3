import { InvalidInput, type RenderContext } from 'keelson'
import { parseResource } from 'keelson/advanced'
import type { Path } from 'keelson/kube'
import { type KubeObject, plain } from 'keelson/kube'
import { type Alertmanager, RulerConfig } from '../../api/ruler-config.ts'
import { checkRulerConfig } from '../../ruler-config/validation.ts'
import { combine, type PodPart } from '../pod-parts.ts'
import type { Stack } from '../stack.ts'
import { credentialsOf, credentialsSecret, credentialVariables } from './credentials.ts'
import { platformAlertmanagers, platformClient } from './openshift.ts'
import { inHours, relabelConfig } from './prometheus.ts'
import { remoteWrite } from './remote-write.ts'
import { ruleShards } from './shards.ts'

export interface Ruler {
  /** What the RulerConfig adds to Loki's `ruler` block. */
  config: object
  alertmanagerByTenant: Map<string, object>
  remoteWriteHeaders?: object
  /** The addresses that it sends to. */
  destinations: string[]
  children: KubeObject[]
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
  const credentials = credentialsSecret(stack, alertmanager, byTenant)
  return {
    config: {
      evaluation_interval: inHours(spec?.evaluationInterval),
      poll_interval: inHours(spec?.pollInterval),
      ...(alertmanager && alertmanagerConfig(alertmanager, credentialVariables(alertmanager))),
      // Loki has these for all tenants together, and does not start if a tenant's overrides name them.
      external_url: alertmanager?.externalUrl,
      external_labels: alertmanager?.externalLabels,
      for_outage_tolerance: inHours(queue?.forOutageTolerance),
      for_grace_period: inHours(queue?.forGracePeriod),
      resend_delay: inHours(queue?.resendDelay),
      remote_write: remote?.config,
    },
    // A tenant's own settings get none of Loki's defaults, and so have to ask for version 2 of the API.
    alertmanagerByTenant: new Map(
      [...byTenant].map(([tenant, own]) => [tenant, alertmanagerConfig({ ...own, enableV2: true })]),
    ),
    remoteWriteHeaders: remote && spec?.remoteWrite?.client?.additionalHeaders,
    destinations: [spec?.alertmanager ?? [], overrides.map(([, own]) => own)]
      .flat()
      .flatMap(({ endpoints }) => endpoints)
      .concat(remote?.destinations ?? []),
    children: credentials ? [...configMaps, credentials.secret] : configMaps,
    pod: combine(
      pod,
      credentials?.pod,
      remote?.pod,
      stack.hasOpenShiftTenants && platformClient(stack, !spec?.alertmanager?.endpoints.length),
    ),
  }
}

async function readRulerConfig(stack: Stack, context: RenderContext): Promise<RulerConfig['spec'] | undefined> {
  const stored = await context.get(RulerConfig, stack.name)
  try {
    const config = stored && parseResource(RulerConfig, stored)
    const reject = (path: Path, message: string): never => {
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

/** @param variables what stands for the credentials, which are otherwise left out */
function alertmanagerConfig(alertmanager: Alertmanager, variables: Record<string, unknown> = {}): object {
  const { tls, headerAuth } = alertmanager.client ?? {}
  const client = {
    tls_ca_path: tls?.caPath,
    tls_cert_path: tls?.certPath,
    tls_key_path: tls?.keyPath,
    tls_server_name: tls?.serverName,
    tls_insecure_skip_verify: tls?.insecureSkipVerify,
    basic_auth_username: variables.basic_auth_username,
    basic_auth_password: variables.basic_auth_password,
    type: headerAuth?.type,
    credentials: variables.credentials,
    credentials_file: headerAuth?.credentialsFile,
  }
  return plain({
    alertmanager_url: credentialsOf(alertmanager).alertmanager_url
      ? variables.alertmanager_url
      : alertmanager.endpoints.join(','),
    // Loki's default is version 2, and with version 1 it sends nothing. The Go operator also reads false as unset.
    enable_alertmanager_v2: alertmanager.enableV2 || undefined,
    enable_alertmanager_discovery: alertmanager.discovery?.enableSRV,
    alertmanager_refresh_interval: inHours(alertmanager.discovery?.refreshInterval),
    notification_queue_capacity: alertmanager.notificationQueue?.capacity,
    notification_timeout: inHours(alertmanager.notificationQueue?.timeout),
    alert_relabel_configs: alertmanager.relabelConfigs?.map(relabelConfig),
    alertmanager_client: alertmanager.client && client,
  })
}
