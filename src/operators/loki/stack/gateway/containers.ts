import { formatDuration } from 'keelson/kube'
import type { IContainer } from 'kubernetes-models/v1'
import type { Tenants } from '../../api/tenants.ts'
import { DISTRIBUTOR, GATEWAY, PORTS, QUERY_FRONTEND, RULER } from '../components.ts'
import { httpUrl } from '../config/locations.ts'
import type { Timeouts } from '../config/timeouts.ts'
import type { PodPart } from '../pod-parts.ts'
import type { Stack } from '../stack.ts'
import { tlsFiles } from '../tls/mounts.ts'
import type { TlsProfile } from '../tls/profile.ts'
import { NAMESPACE_LABELS, openShiftTenantNames } from './openshift.ts'
import { type GatewayTls, SERVING_VOLUME, UPSTREAM_FILES } from './tls.ts'

const DEFAULT_ADMIN_GROUPS = ['system:cluster-admins', 'cluster-admin', 'dedicated-admin']
const SERVING = tlsFiles('http')

export interface GatewayInputs {
  tenants: Tenants
  timeouts: Timeouts
  profile: TlsProfile
  /** Undefined without HTTP encryption. */
  tls?: GatewayTls
}

export function gatewayContainers(stack: Stack, inputs: GatewayInputs, { args = [], mounts }: PodPart): IContainer[] {
  const passthrough = inputs.tenants.mode === 'passthrough'
  const gateway: IContainer = {
    name: 'gateway',
    image: passthrough ? stack.settings.lokiPassthroughGatewayImage : stack.settings.lokiGatewayImage,
    args: [...(passthrough ? passthroughArgs(stack, inputs) : gatewayArgs(stack, inputs)), ...args],
    ports: [
      { name: 'metrics', containerPort: PORTS.gatewayMetrics },
      { name: 'public', containerPort: PORTS.gateway },
    ],
    resources: stack.resources(GATEWAY),
    volumeMounts: mounts,
    ...probes(PORTS.gatewayMetrics, inputs),
  }
  return stack.hasOpenShiftTenants ? [gateway, authorizer(stack, inputs)] : [gateway]
}

function probes(port: number, { tls }: GatewayInputs): Partial<IContainer> {
  const scheme = tls ? 'HTTPS' : 'HTTP'
  return {
    livenessProbe: {
      httpGet: { path: '/live', port, scheme },
      timeoutSeconds: 2,
      periodSeconds: 30,
      failureThreshold: 10,
    },
    readinessProbe: {
      httpGet: { path: '/ready', port, scheme },
      timeoutSeconds: 1,
      periodSeconds: 5,
      failureThreshold: 12,
    },
  }
}

function flags(dashes: string, values: Record<string, unknown>): string[] {
  return Object.entries(values).flatMap(([name, value]) => (value === undefined ? [] : [`${dashes}${name}=${value}`]))
}

/** The labels that say whose a log is, in the OpenShift modes. */
function ownerLabels({ mode }: Tenants): string[] {
  return mode === 'openshift-network' ? ['SrcK8S_Namespace', 'DstK8S_Namespace'] : NAMESPACE_LABELS
}

function gatewayArgs(stack: Stack, inputs: GatewayInputs): string[] {
  const { tenants, timeouts, tls } = inputs
  return flags('--', {
    'debug.name': 'lokistack-gateway',
    'log.level': 'warn',
    'web.listen': `0.0.0.0:${PORTS.gateway}`,
    'web.internal.listen': `0.0.0.0:${PORTS.gatewayMetrics}`,
    'web.healthchecks.url': `${tls ? 'https' : 'http'}://localhost:${PORTS.gateway}`,
    'server.read-timeout': formatDuration(timeouts.gateway.readMs),
    'server.write-timeout': formatDuration(timeouts.gateway.writeMs),
    'logs.read.endpoint': httpUrl(stack, QUERY_FRONTEND),
    'logs.tail.endpoint': httpUrl(stack, QUERY_FRONTEND),
    'logs.write.endpoint': httpUrl(stack, DISTRIBUTOR),
    'logs.write-timeout': formatDuration(timeouts.loki.writeMs),
    'logs.auth.extract-selectors': stack.hasOpenShiftTenants ? ownerLabels(tenants) : undefined,
    ...(stack.runs(RULER) && {
      'logs.rules.endpoint': httpUrl(stack, RULER),
      'logs.rules.read-only': true,
      'logs.rules.label-filters': tenants.mode === 'openshift-logging' ? `application:${NAMESPACE_LABELS}` : undefined,
    }),
    ...(tls && {
      ...internalTls(inputs),
      'tls.server.cert-file': SERVING.cert,
      'tls.server.key-file': SERVING.key,
      'tls.client-auth-type': tenants.authentication?.some(({ mTLS }) => mTLS) ? 'RequestClientCert' : 'NoClientCert',
      'tls.healthchecks.server-name': stack.host(GATEWAY, 'http'),
      'tls.healthchecks.server-ca-file': tls.serverCaFile,
      'logs.tls.ca-file': UPSTREAM_FILES.ca,
      'logs.tls.cert-file': UPSTREAM_FILES.cert,
      'logs.tls.key-file': UPSTREAM_FILES.key,
    }),
  })
}

function internalTls({ profile }: GatewayInputs): Record<string, string> {
  return {
    'tls.internal.server.cert-file': SERVING.cert,
    'tls.internal.server.key-file': SERVING.key,
    'tls.min-version': profile.minVersion,
    'tls.cipher-suites': profile.ciphers,
  }
}

function passthroughArgs(stack: Stack, { tenants, tls, profile }: GatewayInputs): string[] {
  return flags('-', {
    'listen-addr': `:${PORTS.gateway}`,
    'admin-addr': `:${PORTS.gatewayMetrics}`,
    'loki-distributor-endpoint': httpUrl(stack, DISTRIBUTOR),
    'loki-query-frontend-endpoint': httpUrl(stack, QUERY_FRONTEND),
    'default-tenant': tenants.passthrough?.defaultTenant || undefined,
    ...(tls && {
      'tls-cert-file': SERVING.cert,
      'tls-key-file': SERVING.key,
      'tls-client-auth': 'RequireAndVerifyClientCert',
      'tls-client-ca-file': tls.clientCaFile,
      'tls-min-version': profile.minVersion,
      'tls-cipher-suites': profile.ciphers,
      'loki-ca-file': UPSTREAM_FILES.ca,
      'loki-cert-file': UPSTREAM_FILES.cert,
      'loki-key-file': UPSTREAM_FILES.key,
    }),
  })
}

/** Turns each request into a SubjectAccessReview. */
function authorizer(stack: Stack, inputs: GatewayInputs): IContainer {
  const { tenants, tls } = inputs
  const { adminGroups = DEFAULT_ADMIN_GROUPS } = tenants.openshift ?? {}
  const args = flags('--', {
    'log.level': 'warn',
    'web.listen': `127.0.0.1:${PORTS.opa}`,
    'web.internal.listen': `:${PORTS.opaMetrics}`,
    'web.healthchecks.url': `http://localhost:${PORTS.opa}`,
    'opa.package': 'lokistack',
    'opa.skip-tenants': 'audit,infrastructure',
    'opa.admin-groups': adminGroups.length > 0 ? adminGroups : undefined,
    'opa.matcher': ownerLabels(tenants),
    ...(tenants.mode === 'openshift-network' ? { 'opa.matcher-op': 'or' } : { 'opa.viaq-to-otel-migration': true }),
    ...(tls && internalTls(inputs)),
  })
  return {
    name: 'opa',
    image: stack.settings.lokiOpaImage,
    args: [...args, ...openShiftTenantNames(stack).map((tenant) => `--openshift.mappings=${tenant}=loki.grafana.com`)],
    ports: [
      { name: 'public', containerPort: PORTS.opa },
      { name: 'opa-metrics', containerPort: PORTS.opaMetrics },
    ],
    volumeMounts: tls && [{ name: SERVING_VOLUME, mountPath: SERVING.dir, readOnly: true }],
    ...probes(PORTS.opaMetrics, inputs),
  }
}
