import { InvalidInput, type RenderContext } from 'keelson'
import { ConfigMap, Deployment, isWorkload, type KubeObject, make, Namespace, ServiceAccount } from 'keelson/kube'
import type { LokiStack, SchemaEntry } from '../api/lokistack.ts'
import { prometheusRule } from './alerts.ts'
import { autoscalers } from './autoscalers.ts'
import { INGESTER, QUERIER, RULER } from './components.ts'
import { CONFIG_FILE, configMapName, lokiConfig } from './config/loki-config.ts'
import { timeoutsOf } from './config/timeouts.ts'
import { disruptionBudgets } from './disruption-budgets.ts'
import { readEgressPorts } from './egress-ports.ts'
import { admitsOnlyItsNamespace, checkExposure } from './exposure.ts'
import { gatewayChildren, readGateway } from './gateway/gateway.ts'
import { serviceMonitors } from './monitors.ts'
import { namespacePolicies, networkPolicies } from './network-policies.ts'
import { openShiftChildren } from './openshift.ts'
import { Origin } from './origin.ts'
import { combine, rollOn } from './pod-parts.ts'
import { podSecurity } from './pod-template.ts'
import { proxyPodPart, readProxy } from './proxy.ts'
import { readFactor } from './read-factor.ts'
import { readRuler } from './ruler/ruler.ts'
import { lokiServices } from './services.ts'
import type { Stack } from './stack.ts'
import { claimStorage, pinnedConfig } from './storage/claim.ts'
import { credentialsRequest } from './storage/cloud-credentials.ts'
import { reduceSchemas, SCHEMA_REASON, schemaProblems, schemasInConfig, startOf } from './storage/schemas.ts'
import { type Certificates, readCertificates } from './tls/certificates.ts'
import { tlsPodPart } from './tls/mounts.ts'
import { readTlsProfile } from './tls/profile.ts'
import { lokiWorkload } from './workloads.ts'

type Children = (KubeObject | undefined)[]

export async function stackChildren(stack: Stack, context: RenderContext<LokiStack>): Promise<Children> {
  const certificates = await readCertificates(stack, context)
  const others = await childrenWith(certificates, stack, context).catch(async (error: unknown) => {
    if (!(error instanceof InvalidInput)) throw error
    for (const problem of error.problems) context.report(problem)
    return [await pinnedConfig(stack, context)]
  })
  // Where the workloads are left out, `renew` looks after the certificates, since it also has the pods load them.
  const isLeftRunning = context.existing(Deployment).length > 0 && !others.some((child) => child && isWorkload(child))
  return [...(isLeftRunning ? [] : certificates.children), ...others]
}

/** Reads every input before it builds anything, in the order in which their faults are reported. */
async function childrenWith(
  certificates: Certificates,
  stack: Stack,
  context: RenderContext<LokiStack>,
): Promise<Children> {
  const { gates, tenants } = stack
  const origin = await Origin.read(stack, context)
  checkExposure(stack, origin, context)
  const storage = await claimStorage(stack, context)
  const request = storage.mode === 'token-cco' ? credentialsRequest(stack) : undefined
  if (storage.awaited) {
    context.report(storage.awaited)
    return [request]
  }
  const schemas = await checkedSchemas(stack, context)
  const gateway = tenants && (await readGateway(stack, tenants, certificates, context))
  const ruler = stack.runs(RULER) ? await readRuler(stack, context) : undefined
  const timeouts = timeoutsOf(stack.spec)
  const [profile, proxy] = [await readTlsProfile(gates, context), await readProxy(stack, context)]
  const ruleSet = stack.spec.networkPolicies?.ruleSet ?? 'None'
  const egress = ruleSet === 'None' ? undefined : await readEgressPorts(stack, { storage, proxy, ruler }, context)
  const security = podSecurity(stack, origin, gates.openshift.enabled || (await hasAssignedUsers(stack, context)))

  const { isNew } = origin
  const config = lokiConfig(stack, { storage, schemas, timeouts, tls: profile, ruler, isNew, now: context.now })
  const { annotations, podHash } = origin.settle(config)
  const networkPolicyStatus = { ruleSet, objectStorageAllowedEgressPorts: egress?.bucket }
  context.record({ storage: { schemas, credentialMode: storage.mode }, networkPolicyStatus }, annotations.resource)

  const reading = await readFactor(stack, context)
  const workloads = stack.lokiComponents.map((component) => {
    const part = combine(
      config.podFor(component),
      rollOn('config-hash', podHash(config.hashFor(component))),
      component === RULER && ruler?.pod,
      (component === QUERIER || component === RULER) && reading?.pod,
      component.usesObjectStore && storage.pod,
      tlsPodPart(stack, component, certificates),
      proxyPodPart(proxy),
    )
    const own = component === INGESTER ? annotations.ingesters : undefined
    return lokiWorkload(stack, component, { part, security, annotations: own }, context)
  })
  return [
    make(ServiceAccount, storage.withClaim({ name: stack.name, labels: stack.labels() }), {
      automountServiceAccountToken: true,
    }),
    config.configMap({ ...annotations.config, ...reading?.annotations }),
    request,
    ...(ruler?.children ?? []),
    ...(await Promise.all(workloads)),
    ...lokiServices(stack),
    ...disruptionBudgets(stack),
    ...autoscalers(stack),
    ...(gateway ? await gatewayChildren(stack, { ...gateway, timeouts, profile, security }, context) : []),
    ...(await openShiftChildren(stack, context)),
    ...(egress ? networkPolicies(stack, egress) : []),
    ...((await admitsOnlyItsNamespace(stack, origin, context)) ? namespacePolicies(stack) : []),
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
