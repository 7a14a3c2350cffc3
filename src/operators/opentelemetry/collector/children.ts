import { type Controller, InvalidInput, type RenderContext, withPolicy } from 'keelson'
import { ConfigMap, type KubeObject, Namespace, WORKLOAD_KINDS } from 'keelson/kube'
import type { Collector } from '../api/collector.ts'
import { statedTelemetryPort, TELEMETRY_PATH } from '../config/telemetry.ts'
import { converge } from '../convergence/converge.ts'
import { sidecarInjector } from '../injection/sidecar.ts'
import { withFilteredMetadata } from '../labels.ts'
import { namedAccount, rolling } from '../pods.ts'
import type { Settings } from '../settings.ts'
import { type AllocatorLink, findAllocator, linkTo } from './allocator-link.ts'
import { configMap, configMapsToKeep, isForSidecar } from './config-map.ts'
import { embeddedAllocator } from './embedded-allocator.ts'
import { withFragments } from './fragments.ts'
import { monitors } from './monitors.ts'
import { autoscaler, disruptionBudget, networkPolicy } from './policies.ts'
import { roles, serviceAccount } from './rbac.ts'
import { httpRoutes, ingress, openShiftRoutes } from './routes.ts'
import { runningOf, withLateDefaults } from './running.ts'
import { services } from './services.ts'
import { modeChangeMessage } from './validation.ts'
import { workload } from './workload.ts'

export async function collectorChildren(
  given: Collector,
  controller: Controller<Collector>,
  settings: Settings,
  context: RenderContext<Collector>,
): Promise<(KubeObject | undefined)[]> {
  const merged = await withFragments(given, settings, context)
  refuseUnbuildable(merged, context)
  const running = await runningOf(merged, context)
  const resource = withLateDefaults(merged, running)
  const collector = withFilteredMetadata(resource, settings)
  const embedded = embeddedAllocator(resource, settings)
  const allocator = await findAllocator(resource, embedded, context)
  const link: Partial<AllocatorLink> = allocator ? await linkTo(allocator, collector, context) : { forPods: collector }

  const inEveryMode = [
    configMap(collector, link.config),
    ...configMapsToKeep(collector, context.existing(ConfigMap)).map((older) => withPolicy(older, { apply: 'skip' })),
    serviceAccount(collector) ?? namedAccount(collector.spec.serviceAccount, context),
    ...(await roles(withFilteredMetadata(given, settings), settings, context)),
  ]
  if (collector.spec.mode === 'sidecar') {
    const revisions = await converge(given, merged.spec, sidecarInjector(controller, settings), context)
    return [...inEveryMode, ...monitors(collector), ...revisions]
  }
  const surroundings = { running, defaultFsGroup: await openShiftFsGroup(collector, context) }
  return [
    ...inEveryMode,
    embedded,
    link.forPods && (await rolling(workload(link.forPods, settings, surroundings), link.certificates, context)),
    ...services(collector),
    autoscaler(collector),
    disruptionBudget(collector),
    networkPolicy(collector),
    ingress(collector),
    ...openShiftRoutes(collector),
    ...httpRoutes(collector),
    ...monitors(collector),
  ]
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
