import { type Controller, cached, defineController, InvalidInput, optional, type RenderContext } from 'keelson'
import {
  ClusterRole,
  ClusterRoleBinding,
  ConfigMap,
  Deployment,
  EndpointSlice,
  Ingress,
  type KubeObject,
  make,
  Namespace,
  NetworkPolicy,
  Node,
  PersistentVolumeClaim,
  Pod,
  PodDisruptionBudget,
  PrometheusRule,
  Role,
  RoleBinding,
  Route,
  Secret,
  Service,
  ServiceAccount,
  ServiceMonitor,
  StatefulSet,
} from 'keelson/kube'
import { LokiStack, type SchemaEntry } from '../api/lokistack.ts'
import { ClusterApiServer, ClusterDns, ClusterProxy, CredentialsRequest } from '../api/openshift.ts'
import { RulerConfig } from '../api/ruler-config.ts'
import type { Settings } from '../settings.ts'
import { prometheusRule } from './alerts.ts'
import { RULER, STACK_LABELS } from './components.ts'
import { CONFIG_FILE, configMapName, lokiConfig } from './config/loki-config.ts'
import { timeoutsOf } from './config/timeouts.ts'
import { gatewayChildren, readGateway } from './gateway/gateway.ts'
import { DISCOVERY_RULES, GATEWAY_RULES, openShiftChildren, openShiftGrants, RULER_RULES } from './gateway/openshift.ts'
import { serviceMonitors } from './monitors.ts'
import { networkPolicies, readEgressPorts } from './network-policies.ts'
import { combine } from './pod-parts.ts'
import { proxyPodPart, readProxy } from './proxy.ts'
import { RULE_KINDS } from './ruler/files.ts'
import { readRuler } from './ruler/ruler.ts'
import { disruptionBudgets, lokiServices } from './services.ts'
import { Stack } from './stack.ts'
import { conditionsFor, degraded, stackStatus } from './status.ts'
import { credentialsRequest } from './storage/cloud-credentials.ts'
import { reduceSchemas, SCHEMA_REASON, schemaProblems, schemasInConfig, startOf } from './storage/schemas.ts'
import { readStorage } from './storage/storage.ts'
import { type Certificates, readCertificates } from './tls/certificates.ts'
import { tlsPodPart } from './tls/mounts.ts'
import { readTlsProfile } from './tls/profile.ts'
import { validateStack } from './validation.ts'
import { lokiWorkload } from './workloads.ts'
import { ZONE_NEXT_STEPS, zonePatches } from './zones.ts'

export function stackController(settings: Settings): Controller<LokiStack> {
  const stackOf = (resource: LokiStack): Stack => new Stack(resource, settings)
  return defineController({
    for: LokiStack,
    owns: [
      ...[ConfigMap, Secret, ServiceAccount, Service, Deployment, StatefulSet],
      ...[PodDisruptionBudget, NetworkPolicy, Ingress, Role, RoleBinding],
      ...[ClusterRole, ClusterRoleBinding, Route, ServiceMonitor, PrometheusRule, CredentialsRequest].map(optional),
    ],
    reads: [
      ...[Secret, ConfigMap, Service, EndpointSlice, Namespace, Node, ClusterDns, ClusterProxy, ClusterApiServer],
      ...[Pod, PersistentVolumeClaim].map((kind) => cached(kind, { matchLabels: STACK_LABELS })),
      ...[...RULE_KINDS, RulerConfig].map((kind) => cached(kind)),
    ],

    isUnmanaged: (stored) => (stored as Partial<LokiStack>).spec?.managementState === 'Unmanaged',
    validate: (resource, findings) => validateStack(stackOf(resource), findings),
    render: (resource, context) => render(stackOf(resource), context),
    status: (resource, outcome, context) => stackStatus(stackOf(resource), outcome, context),
    conditions: ({ error }, previous) => (error ? conditionsFor(degraded(error), previous) : []),

    nextSteps: ZONE_NEXT_STEPS,
    admission: { validates: settings.config.gates.lokiStackWebhook },
    rights: {
      extra: DISCOVERY_RULES,
      grantable: [...GATEWAY_RULES, ...RULER_RULES],
      grants: (resource) => openShiftGrants(stackOf(resource)),
    },
    patches: { kinds: [Pod], for: (resource, context) => zonePatches(stackOf(resource), context) },
    takeover: { adopts: (resource) => stackOf(resource).labels() },
  })
}

type Children = (KubeObject | undefined)[]

/** Certificates are renewed whatever else is wrong, or a Secret that stays broken would in time stop a running stack. */
async function render(stack: Stack, context: RenderContext<LokiStack>): Promise<Children> {
  const certificates = await readCertificates(stack, context)
  const others = await renderWith(certificates, stack, context).catch((error: unknown) => {
    if (!(error instanceof InvalidInput)) throw error
    context.suspend(error)
    return []
  })
  return [...certificates.children, ...others]
}

/** Reads every input before it builds anything, in the order in which their faults are reported. */
async function renderWith(
  certificates: Certificates,
  stack: Stack,
  context: RenderContext<LokiStack>,
): Promise<Children> {
  const { gates, tenants } = stack
  const storage = await readStorage(stack, context)
  const request = storage.mode === 'token-cco' ? credentialsRequest(stack) : undefined
  if (storage.awaited) {
    context.suspend(storage.awaited)
    return [request]
  }
  const schemas = await checkedSchemas(stack, context)
  const gateway = tenants && (await readGateway(stack, tenants, certificates, context))
  const ruler = stack.runs(RULER) ? await readRuler(stack, context) : undefined
  const timeouts = timeoutsOf(stack.spec)
  const [profile, proxy] = [await readTlsProfile(gates, context), await readProxy(stack, context)]
  const ruleSet = stack.spec.networkPolicies?.ruleSet ?? 'None'
  const egress = ruleSet === 'None' ? undefined : await readEgressPorts(stack, { storage, proxy, ruler }, context)
  const onOpenShift = gates.openshift.enabled || (await hasAssignedUsers(stack, context))
  context.record({
    storage: { schemas, credentialMode: storage.mode },
    networkPolicyStatus: { ruleSet, objectStorageAllowedEgressPorts: egress?.bucket },
  })

  const config = lokiConfig(stack, { storage, schemas, timeouts, tls: profile, ruler, now: context.now })
  const workloads = stack.lokiComponents.map((component) => {
    const part = combine(
      config.pod,
      component === RULER && ruler?.pod,
      component.usesObjectStore && storage.pod,
      tlsPodPart(stack, component, certificates),
      proxyPodPart(proxy),
    )
    return lokiWorkload(stack, component, { part, onOpenShift }, context)
  })
  return [
    make(ServiceAccount, { name: stack.name, labels: stack.labels() }, { automountServiceAccountToken: true }),
    config.configMap,
    request,
    ...(ruler?.configMaps ?? []),
    ...(await Promise.all(workloads)),
    ...lokiServices(stack),
    ...disruptionBudgets(stack),
    ...(gateway ? await gatewayChildren(stack, { ...gateway, timeouts, profile }, context) : []),
    ...(await openShiftChildren(stack, context)),
    ...(egress ? networkPolicies(stack, egress) : []),
    ...(gates.serviceMonitors ? serviceMonitors(stack, gateway?.tls) : []),
    gates.lokiStackAlerts ? prometheusRule(stack) : undefined,
  ]
}

/** Validation has compared the spec with the history in the status. A restore empties that, and leaves the config. */
async function checkedSchemas(stack: Stack, context: RenderContext): Promise<SchemaEntry[]> {
  const { schemas } = stack.spec.storage
  if (!stack.resource.status?.storage?.schemas?.length) {
    const live = await context.current(ConfigMap, configMapName(stack))
    const problems = schemaProblems(schemas, schemasInConfig(live?.data?.[CONFIG_FILE]), context.now)
    if (problems.length > 0) throw new InvalidInput(SCHEMA_REASON, problems)
  }
  // The config changes on the day that v13 takes effect.
  for (const start of schemas.map(startOf).filter((day) => day > context.now)) context.wakeAt(start)
  return reduceSchemas(schemas)
}

async function hasAssignedUsers({ namespace }: Stack, context: RenderContext): Promise<boolean> {
  return (
    (await context.get(Namespace, namespace))?.metadata.annotations?.['openshift.io/sa.scc.uid-range'] !== undefined
  )
}
