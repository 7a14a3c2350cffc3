import { type Controller, defineController, InvalidInput, optional, type RenderContext, readyCondition } from 'keelson'
import {
  ClusterRole,
  ClusterRoleBinding,
  ConfigMap,
  HorizontalPodAutoscaler,
  HTTPRoute,
  Ingress,
  type KubeObject,
  Namespace,
  NetworkPolicy,
  PodDisruptionBudget,
  PodMonitor,
  Route,
  Secret,
  Service,
  ServiceAccount,
  ServiceMonitor,
  WORKLOAD_KINDS,
} from 'keelson/kube'
import { neededRights } from '../allocator/account.ts'
import { TargetAllocator } from '../api/allocator.ts'
import { Collector } from '../api/collector.ts'
import { GRANTABLE_RULES } from '../config/rules.ts'
import { statedTelemetryPort, TELEMETRY_PATH } from '../config/telemetry.ts'
import { identityLabels, withFilteredMetadata } from '../labels.ts'
import { keepNamedAccount } from '../pods.ts'
import type { Settings } from '../settings.ts'
import { clusterRoleAndBinding, grantsFor, serviceAccount } from './account.ts'
import { ALLOCATORS, findAllocator, linkTo } from './allocator-link.ts'
import { configMap, configMapsToKeep, isForSidecar } from './config-map.ts'
import { defaultSpec, withMinReplicas } from './defaults.ts'
import { embeddedAllocator } from './embedded-allocator.ts'
import { migrateSpec } from './migrations.ts'
import { monitors } from './monitors.ts'
import { autoscaler, disruptionBudget, networkPolicy } from './policies.ts'
import { httpRoutes, ingress, openShiftRoutes } from './routes.ts'
import { services } from './services.ts'
import { collectorStatus } from './status.ts'
import { modeChangeMessage, validateSpec } from './validation.ts'
import { workload } from './workload.ts'

export function collectorController(settings: Settings): Controller<Collector> {
  return defineController<Collector>({
    for: Collector,
    owns: [
      ...WORKLOAD_KINDS,
      ConfigMap,
      ServiceAccount,
      Service,
      HorizontalPodAutoscaler,
      PodDisruptionBudget,
      NetworkPolicy,
      Ingress,
      TargetAllocator,
      ...[ClusterRole, ClusterRoleBinding, Route, HTTPRoute, ServiceMonitor, PodMonitor].map(optional),
    ],
    reads: [Namespace, ALLOCATORS, Secret, ConfigMap],

    isUnmanaged: (stored) => (stored as Partial<Collector>).spec?.managementState === 'unmanaged',
    defaults: ({ spec }) => defaultSpec(spec),
    validate({ metadata, spec }, findings) {
      const from = findings.previous?.spec.mode
      if (from && from !== spec.mode) findings.reject(['spec', 'mode'], modeChangeMessage(from, spec.mode))
      if (/^\d/.test(metadata.name) && spec.mode !== 'sidecar')
        findings.warn(['metadata', 'name'], 'starts with a digit, which most clusters refuse in the name of a Service')
      validateSpec(spec, settings, findings)
    },
    migrate: ({ spec, status }) =>
      withMinReplicas(status?.version && spec.upgradeStrategy !== 'none' ? migrateSpec(spec, status.version) : spec),

    async render(resource, context) {
      refuseUnbuildable(resource, context)
      const collector = withFilteredMetadata(resource, settings)
      const embedded = embeddedAllocator(resource, settings)
      const allocator = await findAllocator(resource, embedded, context)
      const { config, forPods } = allocator ? await linkTo(allocator, collector, context) : { forPods: collector }

      for (const older of configMapsToKeep(collector, context.existing(ConfigMap))) context.keep(older)
      keepNamedAccount(collector.spec.serviceAccount, context)
      const inEveryMode = [configMap(collector, config), serviceAccount(collector), ...clusterRoleAndBinding(collector)]
      if (collector.spec.mode === 'sidecar') return [...inEveryMode, ...monitors(collector)]
      return [
        ...inEveryMode,
        embedded,
        forPods && workload(forPods, settings, await openShiftFsGroup(collector, context)),
        ...services(collector),
        autoscaler(collector),
        disruptionBudget(collector),
        networkPolicy(collector),
        ingress(collector),
        ...openShiftRoutes(collector),
        ...httpRoutes(collector),
        ...monitors(collector),
      ]
    },

    status: collectorStatus,
    // Users alert on the Go operator's one reason for failure. The Event has the precise one.
    conditions: (outcome) => [{ ...readyCondition(outcome), ...(outcome.error && { reason: 'ReconcileError' }) }],

    // The Go operator's name, so that we also release the resources that it finalized.
    finalizer: 'opentelemetrycollector.opentelemetry.io/finalizer',
    rights: {
      extra: [{ apiGroups: ['route.openshift.io'], resources: ['routes/custom-host'], verbs: ['create', 'update'] }],
      grantable: GRANTABLE_RULES,
      grants: grantsFor,
      needs(collector) {
        const embedded = embeddedAllocator(collector, settings)
        return embedded ? neededRights(embedded) : []
      },
    },
    takeover: { adopts: identityLabels },
  })
}

/** What admission lets through with a warning, or cannot have seen if it was away. */
function refuseUnbuildable({ spec }: Collector, context: RenderContext): void {
  const running = runningMode(context)
  if (running && running !== spec.mode)
    throw new InvalidInput('InvalidSpec', { path: ['spec', 'mode'], message: modeChangeMessage(running, spec.mode) })

  const { port, from } = statedTelemetryPort(spec.config)
  if (from === 'address' && Number.isNaN(Number(port ?? 0))) {
    throw new InvalidInput('InvalidSpec', {
      path: [...TELEMETRY_PATH, from],
      message: 'its port must be a number, since the monitoring Service is built from it',
    })
  }
}

function runningMode(context: RenderContext): string | undefined {
  const [running] = WORKLOAD_KINDS.flatMap((kind) => context.existing<KubeObject>(kind))
  return running?.kind.toLowerCase() ?? (context.existing(ConfigMap).some(isForSidecar) ? 'sidecar' : undefined)
}

/** OpenShift gives each namespace a range of groups, as `start/length` or `start-end`, and volumes need one from it. */
async function openShiftFsGroup({ metadata, spec }: Collector, context: RenderContext): Promise<number | undefined> {
  if (spec.podSecurityContext?.fsGroup !== undefined) return undefined
  const annotations = (await context.get(Namespace, metadata.namespace ?? ''))?.metadata.annotations
  const range =
    annotations?.['openshift.io/sa.scc.supplemental-groups'] || annotations?.['openshift.io/sa.scc.uid-range']
  const start = /^(\d+)[-/]\d+/.exec(range ?? '')?.[1]
  return start === undefined ? undefined : Number(start)
}
