/** What a collector keeps from its live workload, so that neither a takeover nor a newer Keelson disturbs its pods. */
import type { RenderContext } from 'keelson'
import { isRuntimeKey, otherOwnerOf } from 'keelson/advanced'
import {
  compareText,
  DaemonSet,
  Deployment,
  digestOf,
  type Kind,
  NetworkPolicy,
  StatefulSet,
  type StringMap,
  type Workload,
} from 'keelson/kube'
import type { IContainer, IContainerPort } from 'kubernetes-models/v1'
import type { Collector } from '../api/collector.ts'
import { defaultConfig } from '../config/defaults.ts'
import { configFile, configHash } from '../config/text.ts'
import { identityLabels } from '../labels.ts'
import { CONTAINER_NAME } from './container.ts'
import { collectorName } from './metadata.ts'
import { policyName } from './policies.ts'

export const CONFIG_HASH_ANNOTATION = 'opentelemetry-operator-config/sha256'

/** On a workload that had no NetworkPolicy when it was taken over. */
const NO_POLICY_ANNOTATION = 'keelson.dev/no-network-policy'

/** A digest of the ports and probe of a workload that has all that we know of. What it lacks later is somebody's edit. */
const COMPLETE_ANNOTATION = 'keelson.dev/ports'

const KINDS = { deployment: Deployment, daemonset: DaemonSet, statefulset: StatefulSet }

export interface Running {
  container?: IContainer
  configHash?: string
  completeAs?: string
  /** For the workload's own metadata. */
  annotations?: StringMap
}

export async function runningOf(collector: Collector, context: RenderContext): Promise<Running> {
  const { mode = 'deployment' } = collector.spec
  if (mode === 'sidecar') return {}
  const kind = KINDS[mode] as Kind<Workload>
  const live = await context.current(kind, collectorName(collector))
  if (!live || otherOwnerOf(live, collector, identityLabels(collector))) return {}
  const { metadata, spec } = live.spec?.template ?? {}
  const isNew = !Object.keys(live.metadata.annotations ?? {}).some(isRuntimeKey)
  const hadNoPolicy = isNew
    ? !(await context.current(NetworkPolicy, policyName(collector)))
    : live.metadata.annotations?.[NO_POLICY_ANNOTATION] !== undefined
  return {
    container: spec?.containers.find(({ name }) => name === CONTAINER_NAME),
    configHash: metadata?.annotations?.[CONFIG_HASH_ANNOTATION],
    completeAs: live.metadata.annotations?.[COMPLETE_ANNOTATION],
    annotations: hadNoPolicy ? { [NO_POLICY_ANNOTATION]: 'true' } : undefined,
  }
}

/** With the defaults that a running collector does without. The listeners' come with its next config. */
export function withLateDefaults(collector: Collector, running: Running): Collector {
  const { spec } = collector
  const isRunning = spec.mode === 'sidecar' || running.configHash === configHash(spec.config)
  const config = isRunning ? spec.config : defaultConfig(spec.config, { everyListener: true })
  const networkPolicy = { enabled: running.annotations === undefined, ...spec.networkPolicy }
  return { ...collector, spec: { ...spec, config, networkPolicy } }
}

/**
 * The container with no port or probe that we have learnt of since the pods got their config. A container's ports only
 * inform, so the Services and the NetworkPolicy work without them.
 */
export function asRunning(
  wanted: IContainer,
  { spec }: Collector,
  { container, configHash: hash, completeAs }: Running,
): IContainer {
  if (!container || completeAs === portsDigest(wanted) || hash !== configHash(spec.config)) return wanted
  const isIn = (ports: IContainerPort[] = [], { containerPort, protocol = 'TCP' }: IContainerPort): boolean =>
    ports.some((other) => other.containerPort === containerPort && (other.protocol ?? 'TCP') === protocol)
  const isDeclared = ({ containerPort }: IContainerPort): boolean =>
    spec.ports?.some(({ port }) => port === containerPort) ?? false
  const isFormer = (port: IContainerPort): boolean =>
    !isIn(wanted.ports, port) &&
    !isDeclared(port) &&
    !port.hostPort &&
    !wanted.ports?.some(({ name, containerPort }) => name === port.name && containerPort !== port.containerPort) &&
    configFile(spec.config).includes(`:${port.containerPort}`)
  const ports = [
    ...(wanted.ports ?? []).filter((port) => isDeclared(port) || isIn(container.ports, port)),
    ...(container.ports ?? []).filter(isFormer),
  ].sort((a, b) => compareText(a.name ?? '', b.name ?? ''))
  const unprobed = { livenessProbe: undefined, readinessProbe: undefined, startupProbe: undefined }
  return { ...wanted, ports, ...(!container.livenessProbe && unprobed) }
}

/** For the workload whose container is `main`. */
export function completeness(main: IContainer, wanted: IContainer): StringMap {
  return portsDigest(main) === portsDigest(wanted) ? { [COMPLETE_ANNOTATION]: portsDigest(wanted) } : {}
}

function portsDigest({ ports, livenessProbe }: IContainer): string {
  return digestOf([ports, livenessProbe !== undefined]).slice(0, 16)
}
