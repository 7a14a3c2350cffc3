import { dig, keyOf, sha256 } from 'keelson/kube'
import type { LokiAccess } from '../../../loki/api/access.ts'
import type { TelemetryStack } from '../../api/telemetry-stack.ts'
import { nameOf, stackLabels } from '../part.ts'
import { logsDashboard } from './logs-dashboard.ts'

const OTHER_SOURCES = ['gzipJson', 'configMapRef', 'url', 'grafanaCom', 'oci']

/** The same after the stack is made again, so that links last, and unique where stacks share an external Grafana. */
function uidOf({ metadata }: TelemetryStack, purpose: string): string {
  return `${purpose}-${sha256(keyOf(metadata)).slice(0, 12)}`
}

function selecting(stack: TelemetryStack): object {
  return { instanceSelector: { matchLabels: stackLabels(stack) } }
}

/** A Grafana that runs elsewhere has no pods, and a home page that is not the stack's to choose. */
export function grafanaSpec(stack: TelemetryStack, homeDashboardUid: string | undefined): object {
  if (stack.spec.grafana?.spec?.external) return {}
  return {
    deployment: { spec: { template: { metadata: { labels: stackLabels(stack) } } } },
    preferences: homeDashboardUid && { homeDashboardUid },
  }
}

export function folderSpec(stack: TelemetryStack): object {
  return { ...selecting(stack), uid: uidOf(stack, 'stack'), title: stack.metadata.name }
}

export function datasourceSpec(stack: TelemetryStack, { read, tls }: LokiAccess, tenant: string): object {
  const fromClientSecret = (field: string, key: string): object => ({
    targetPath: `secureJsonData.${field}`,
    valueFrom: { secretKeyRef: { name: tls?.clientSecret, key } },
  })
  return {
    ...selecting(stack),
    uid: uidOf(stack, 'loki'),
    datasource: {
      name: nameOf(stack, 'datasource'),
      type: 'loki',
      access: 'proxy',
      url: read.url,
      isDefault: !stack.spec.grafana?.spec?.external,
      jsonData: { httpHeaderName1: 'X-Scope-OrgID', ...(tls && { tlsAuth: true, tlsAuthWithCACert: true }) },
      secureJsonData: { httpHeaderValue1: tenant },
    },
    valuesFrom: tls && [
      { targetPath: 'secureJsonData.tlsCACert', valueFrom: { configMapKeyRef: tls.ca } },
      fromClientSecret('tlsClientCert', 'tls.crt'),
      fromClientSecret('tlsClientKey', 'tls.key'),
    ],
  }
}

/** An override that names another source or folder takes the place of ours, beside which it would be refused. */
export function dashboardSpec(stack: TelemetryStack, datasourceUid: string, folderRef: string | undefined): object {
  const overrides = (fields: string[]): boolean => fields.some((field) => dig(stack.spec.dashboard?.spec, field))
  return {
    ...selecting(stack),
    uid: uidOf(stack, 'logs'),
    folderRef: overrides(['folder', 'folderUID']) ? undefined : folderRef,
    json: overrides(OTHER_SOURCES) ? undefined : JSON.stringify(logsDashboard(datasourceUid)),
  }
}
