import { dig, type KubeObject, make, NetworkPolicy, type StringMap } from 'keelson/kube'
import type { LokiEndpoint } from '../../../loki/api/access.ts'
import { MOVE_ANNOTATION } from '../../../loki/api/move.ts'
import { WRITTEN_TENANTS_ANNOTATION } from '../../../loki/api/written-tenants.ts'
import type { TelemetryStack } from '../../api/telemetry-stack.ts'
import { DEFAULT_TENANT, PROBE_TENANT } from '../../api/tenants.ts'
import { credentialSubject, tenantsCa } from '../credentials.ts'
import { type KnownTenants, TENANTS_ANNOTATION } from '../known-tenants.ts'
import { merged } from '../merge.ts'
import { type Draft, nameOf, stackLabels } from '../part.ts'

/** The only stream label of the probe's lines, so that no query for a service or a namespace finds them. */
export const PROBE_LABEL = '__keelson_probe__'

/** The namespace from which the probe runs. `keelson diff` runs elsewhere, and has to come to the same policy. */
export const PROBE_FROM_ANNOTATION = 'stack.keelson.dev/probe-from'

/** Loki finds a log by the schema of its day, so this can never change. It is older than v13 itself. */
const SCHEMA = { version: 'v13', effectiveDate: '2020-01-01' }

/**
 * Loki's own list has the pod's name and the instance's id, which make a new stream at every restart. Here those are
 * structured metadata, like every other attribute.
 */
const STREAM_LABELS = [
  'service.name',
  'service.namespace',
  'deployment.environment.name',
  'k8s.cluster.name',
  'k8s.namespace.name',
  'k8s.container.name',
]

/** Loki flushes a chunk at once if its lines span over two hours, which they cannot where it shards them by time. */
const PROBE_LIMITS = { ingestion: { timeSharding: false }, retention: { days: 1 } }

export interface LokiInputs {
  tenants: KnownTenants
  issuesCertificates: boolean
  probeFrom?: string
}

/** Enough to store logs. An upgrade keeps a running Loki at this until its collector can bear Loki's restart. */
export function openLoki(stack: TelemetryStack, streamLabels = STREAM_LABELS): Draft {
  const { size, storageClassName, storage, retentionDays } = stack.spec
  const move = stack.metadata.annotations?.[MOVE_ANNOTATION]
  const global = {
    otlp: { streamLabels: { resourceAttributes: streamLabels.map((name) => ({ name })) } },
    retention: retentionOf(retentionDays),
  }
  return {
    annotations: move ? { [MOVE_ANNOTATION]: move } : {},
    spec: { size, storageClassName, storage: { ...storage, schemas: [SCHEMA] }, limits: { global } },
  }
}

export function closedLoki(stack: TelemetryStack, { tenants, issuesCertificates, probeFrom }: LokiInputs): Draft {
  const open = openLoki(stack, [...STREAM_LABELS, PROBE_LABEL])
  const { tenant = DEFAULT_TENANT, tenants: listed = [], loki } = stack.spec
  const rates = new Map(listed.map(({ name, ingestionRate }) => [name, ingestionRate]))
  const limits = tenants.flatMap(({ name, retentionDays }) => {
    const ingestionRate = rates.get(name)
    const own = { retention: retentionOf(retentionDays), ingestion: ingestionRate && ingestionOf(ingestionRate) }
    return retentionDays || ingestionRate ? [[name, own]] : []
  })
  return {
    annotations: {
      ...open.annotations,
      [TENANTS_ANNOTATION]: JSON.stringify(tenants),
      [WRITTEN_TENANTS_ANNOTATION]: [...new Set([tenant, ...listed.map(({ name }) => name)])].join(),
      ...(probeFrom && { [PROBE_FROM_ANNOTATION]: probeFrom }),
    },
    spec: merged(open.spec, {
      mutualTLS: issuesCertificates ? { enabled: true } : undefined,
      networkPolicies: dig(loki?.spec, 'networkPolicies', 'ruleSet') === 'None' ? undefined : { allowFrom: [] },
      deleteAPI: { enabled: false },
      // From the start, since a first tenant must not restart Loki.
      multiTenantQueries: { enabled: true },
      limits: { tenants: { ...Object.fromEntries(limits), [PROBE_TENANT]: PROBE_LIMITS } },
      rules: rules(stack),
      tenants: gateway(stack),
    }) as object,
  }
}

function retentionOf(days: number | undefined): object | undefined {
  return days ? { days } : undefined
}

/** A bucket that is smaller than a second's worth would cap the rate below what was asked for. */
function ingestionOf(ingestionRate: number): object {
  return { ingestionRate, ingestionBurstSize: Math.max(6, Math.min(2 * ingestionRate, 2 ** 31 - 1)) }
}

/** The logs of the namespaces that no tenant selects are mixed, so only the stack's own namespace may query them. */
function rules({ metadata, spec }: TelemetryStack): object | undefined {
  const { tenant = DEFAULT_TENANT, tenants = [], alertmanager } = spec
  const own = alertmanager && { enabled: true, selector: {} }
  if (tenants.length === 0) return own
  const ties = tenants.map(({ name, namespaceSelector }) => ({ tenantID: name, namespaceSelector, exclusive: true }))
  return { enabled: false, ...own, tenants: [...ties, { tenantID: tenant, namespaces: [metadata.namespace] }] }
}

/** It sets the tenant from the URL, whatever header is sent, and each certificate may read at one URL. */
function gateway(stack: TelemetryStack): object | undefined {
  const { tenants = [], loki } = stack.spec
  if (tenants.length === 0) return undefined
  const { name: caName, key: caKey } = tenantsCa(stack)
  const roles = tenants.map((tenant) => ({ ...tenant, role: `${tenant.name}-reader` }))
  return {
    mode: 'static',
    disableIngress: dig(loki?.spec, 'tenants', 'ingress') ? undefined : true,
    authentication: tenants.map(({ name }) => ({ tenantName: name, tenantId: name, mTLS: { ca: { caName, caKey } } })),
    authorization: {
      roles: roles.map(({ name, role }) => ({
        name: role,
        tenants: [name],
        resources: ['logs'],
        permissions: ['read'],
      })),
      roleBindings: roles.map(({ name, role }) => ({
        name: role,
        roles: [role],
        subjects: [{ kind: 'user', name: credentialSubject(name) }],
      })),
    },
  }
}

/**
 * The stack's own clients in other namespaces. They go before the peers of an override, which would otherwise replace
 * them. Where a Grafana runs is not known, so it is left to its certificate until an override names it.
 */
export function outsideClients(stack: TelemetryStack, probeFrom: string | undefined): object[] {
  const probe = { namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': probeFrom } } }
  return [...(probeFrom ? [probe] : []), ...(hasUnnamedReader(stack) ? [{ namespaceSelector: {} }] : [])]
}

export function hasUnnamedReader({ spec: { grafana, datasource, loki } }: TelemetryStack): boolean {
  const hasDatasource = datasource?.enabled ?? grafana?.enabled ?? true
  const isElsewhere = grafana?.spec?.external || datasource?.spec?.allowCrossNamespaceImport
  const keepsDefaults = ['networkPolicies', 'mutualTLS'].every((field) => loki?.spec?.[field] === undefined)
  return Boolean(hasDatasource && isElsewhere && keepsDefaults)
}

export function rulerConfig(endpoints: string[]): Draft {
  return { spec: { alertmanager: { endpoints } } }
}

/** Lets one of the stack's own clients through Loki's policies, which admit only the gateway. */
export function admittingPolicy(
  stack: TelemetryStack,
  purpose: 'write' | 'read',
  { podLabels, port }: LokiEndpoint,
  client: StringMap,
): KubeObject {
  return make(
    NetworkPolicy,
    { name: `${nameOf(stack, 'loki')}-allow-stack-${purpose}`, labels: stackLabels(stack) },
    {
      spec: {
        podSelector: { matchLabels: podLabels },
        policyTypes: ['Ingress'],
        ingress: [{ from: [{ podSelector: { matchLabels: client } }], ports: [{ port, protocol: 'TCP' }] }],
      },
    },
  )
}
