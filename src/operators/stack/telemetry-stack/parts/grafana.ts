import { dig, keyOf, sha256 } from 'keelson/kube'
import { KEEP_DATA_ANNOTATION } from '../../../grafana/api/keep-data.ts'
import type { LokiAccess } from '../../../loki/api/access.ts'
import type { ValueReference } from '../../../loki/api/tenants.ts'
import type { TelemetryStack } from '../../api/telemetry-stack.ts'
import { credentialName } from '../credentials.ts'
import { type Draft, type Place, stackLabels, tenantLabels } from '../part.ts'
import { TENANT_HEADER } from './collecting.ts'
import { logsDashboard } from './logs-dashboard.ts'

const OTHER_SOURCES = ['gzipJson', 'configMapRef', 'url', 'grafanaCom', 'oci', 'jsonnet', 'jsonnetLib']

/** Where a datasource reads, and with what. */
export interface Source {
  url: string
  /** For the header, where no gateway sets it. */
  tenants?: string[]
  tls?: { clientSecret: string; ca?: ValueReference }
}

export function sourceOfAll({ read, tls }: LokiAccess, tenants: string[]): Source {
  const ca = tls && { configMapName: tls.ca.name, key: tls.ca.key }
  return { url: read.url, tenants, tls: tls && { clientSecret: tls.clientSecret, ca } }
}

export function sourceOfTenant(stack: TelemetryStack, { gateway }: LokiAccess, tenant: string): Source {
  return { url: `${gateway?.url}/${tenant}`, tls: { clientSecret: credentialName(stack, tenant), ca: gateway?.ca } }
}

/** The same after the stack is made again, so that links last, and unique where stacks share an external Grafana. */
function identity(stack: TelemetryStack, { tenant }: Place, purpose: string): object {
  const owner = [keyOf(stack.metadata), ...(tenant ? [tenant.name] : [])].join('/')
  return {
    instanceSelector: { matchLabels: tenant ? tenantLabels(stack, tenant) : stackLabels(stack) },
    uid: `${purpose}-${sha256(owner).slice(0, 12)}`,
  }
}

/** A Grafana that runs elsewhere has no pods, and a home page that is not the stack's to choose. */
export function grafana({ labels, overrides }: Place, homeDashboardUid: string | undefined): Draft {
  // One team's policy would take every alert, and its plugin would run with the credential that reads all tenants.
  const acceptFrom = { notificationPolicy: [], plugins: [] }
  if (overrides?.spec?.external) return { spec: { acceptFrom } }
  return {
    annotations: { [KEEP_DATA_ANNOTATION]: 'true' },
    spec: {
      deployment: { spec: { template: { metadata: { labels } } } },
      acceptFrom,
      preferences: homeDashboardUid && { homeDashboardUid },
    },
  }
}

export function folder(stack: TelemetryStack, place: Place): Draft {
  return { spec: { ...identity(stack, place, 'stack'), title: stack.metadata.name } }
}

export function datasource(stack: TelemetryStack, place: Place, { url, tenants, tls }: Source): Draft {
  const from = (field: string, { key, secretName, configMapName }: ValueReference): object => ({
    targetPath: `secureJsonData.${field}`,
    valueFrom: secretName
      ? { secretKeyRef: { name: secretName, key } }
      : { configMapKeyRef: { name: configMapName, key } },
  })
  const spec = {
    ...identity(stack, place, 'loki'),
    datasource: {
      name: place.name,
      type: 'loki',
      access: 'proxy',
      url,
      isDefault: !(place.tenant ?? stack.spec).grafana?.spec?.external,
      jsonData: {
        httpHeaderName1: tenants && TENANT_HEADER,
        ...(tls && { tlsAuth: true, tlsAuthWithCACert: tls.ca !== undefined }),
      },
      secureJsonData: { httpHeaderValue1: tenants?.join('|') },
    },
    valuesFrom: tls && [
      ...(tls.ca ? [from('tlsCACert', tls.ca)] : []),
      from('tlsClientCert', { secretName: tls.clientSecret, key: 'tls.crt' }),
      from('tlsClientKey', { secretName: tls.clientSecret, key: 'tls.key' }),
    ],
  }
  return { spec }
}

/** An override that names another source or folder takes the place of ours, beside which it would be refused. */
export function dashboard(stack: TelemetryStack, place: Place, datasourceUid: string, folderRef?: string): Draft {
  const overrides = (fields: string[]): boolean => fields.some((field) => dig(place.overrides?.spec, field))
  const spec = {
    ...identity(stack, place, 'logs'),
    folderRef: overrides(['folder', 'folderUID']) ? undefined : folderRef,
    json: overrides(OTHER_SOURCES) ? undefined : JSON.stringify(logsDashboard(datasourceUid)),
  }
  return { spec }
}
