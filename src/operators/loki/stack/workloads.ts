import type { RenderContext } from 'keelson'
import { Deployment, type KubeObject, make, StatefulSet, type StringMap } from 'keelson/kube'
import type { IContainer, IPodTemplateSpec } from 'kubernetes-models/v1'
import { type Component, DISTRIBUTOR, PATTERN_INGESTER, PORTS, QUERY_FRONTEND, RULER } from './components.ts'
import { VOLUME_DIRS } from './config/locations.ts'
import { combine, type PodPart } from './pod-parts.ts'
import { accountOf, type PodSecurity, podTemplate } from './pod-template.ts'
import type { Stack } from './stack.ts'
import { claimTemplates } from './volumes.ts'
import { isZoned, zoneWait } from './zones.ts'

/** Kubernetes adds eleven characters to it, for a label. */
const MAX_STATEFULSET_NAME = 52
const BUILD_INFO = '/loki/api/v1/status/buildinfo'

export interface WorkloadInputs {
  part: PodPart
  security: PodSecurity
  /** For the workload itself. */
  annotations?: StringMap
}

export async function lokiWorkload(
  stack: Stack,
  component: Component,
  inputs: WorkloadInputs,
  context: RenderContext,
): Promise<KubeObject> {
  const metadata = {
    ...stack.metadata(component),
    name: workloadName(stack, component),
    annotations: inputs.annotations,
  }
  const common = { replicas: stack.replicas(component), selector: { matchLabels: selectorLabels(stack, component) } }
  if (!component.claims) {
    const live = (await context.current(Deployment, metadata.name))?.spec?.template
    return make(Deployment, metadata, {
      spec: { ...common, strategy: { type: 'RollingUpdate' }, template: template(stack, component, inputs, live) },
    })
  }

  const live = (await context.current(StatefulSet, metadata.name))?.spec
  return make(StatefulSet, metadata, {
    spec: {
      ...common,
      // The Go operator's have none, and it cannot be added.
      serviceName: '',
      podManagementPolicy: component === RULER || component === PATTERN_INGESTER ? 'Parallel' : 'OrderedReady',
      revisionHistoryLimit: 10,
      volumeClaimTemplates: await claimTemplates(stack, component, live?.volumeClaimTemplates, context),
      template: template(stack, component, inputs, live?.template),
    },
  })
}

function workloadName(stack: Stack, component: Component): string {
  const name = stack.child(component)
  return component === PATTERN_INGESTER && name.length > MAX_STATEFULSET_NAME ? stack.child('patterns') : name
}

function selectorLabels(stack: Stack, component: Component): Record<string, string> {
  return { ...stack.labels(component), 'loki.grafana.com/gossip': 'true' }
}

function template(
  stack: Stack,
  component: Component,
  inputs: WorkloadInputs,
  live?: IPodTemplateSpec,
): IPodTemplateSpec {
  const { security } = inputs
  // Volumes belong to root, and Loki does not run as root. A group that somebody has set by hand stays.
  const fsGroup = component.claims?.length ? (live?.spec?.securityContext?.fsGroup ?? security.id) : undefined
  const zone = isZoned(stack, component) ? zoneWait(stack, security.id) : undefined
  const claimMounts = component.claims?.map((name) => ({ name, mountPath: VOLUME_DIRS[name] }))
  const part = combine({ args: targetArgs(stack, component), mounts: claimMounts }, inputs.part, zone?.pod)
  return podTemplate(stack, component, {
    name: `loki-${component.name}-${stack.name}`,
    labels: selectorLabels(stack, component),
    part,
    security,
    spec: {
      serviceAccountName: accountOf(stack, component, live),
      securityContext: fsGroup === undefined ? undefined : { fsGroup },
      initContainers: zone && [zone.initContainer],
      containers: [container(stack, component, part)],
    },
  })
}

function targetArgs(stack: Stack, component: Component): string[] {
  // Loki orders these modules at random, and in the wrong order it panics on the first line for the pattern ingester.
  if (component === DISTRIBUTOR && stack.runs(PATTERN_INGESTER)) return [`-target=tenant-configs,${component.name}`]
  // Otherwise one dead entry in the ring keeps every pattern ingester that starts unready.
  const alone = component === PATTERN_INGESTER ? ['-pattern-ingester.readiness-check-ring-health=false'] : []
  return [`-target=${component.name}`, ...alone]
}

function container(stack: Stack, component: Component, { args, env, mounts }: PodPart): IContainer {
  const { httpEncryption } = stack.gates
  const probed = httpEncryption
    ? ({ port: PORTS.healthChecks, scheme: 'HTTPS' } as const)
    : ({ port: PORTS.http, scheme: 'HTTP' } as const)
  return {
    name: `loki-${component.name}`,
    image: stack.spec.image ?? stack.settings.lokiImage,
    imagePullPolicy: 'IfNotPresent',
    args,
    env,
    ports: [
      { name: 'metrics', containerPort: PORTS.http },
      { name: 'grpclb', containerPort: PORTS.grpc },
      ...(component.hasGossipPort ? [{ name: 'gossip-ring', containerPort: PORTS.gossip }] : []),
      ...(httpEncryption ? [{ name: 'healthchecks', containerPort: PORTS.healthChecks }] : []),
    ],
    resources: stack.resources(component),
    volumeMounts: mounts,
    livenessProbe: {
      httpGet: { path: BUILD_INFO, ...probed },
      periodSeconds: 30,
      timeoutSeconds: 2,
      failureThreshold: 10,
    },
    readinessProbe: {
      // A frontend is not ready until a querier has connected, and queriers find only those that are ready.
      httpGet: { path: component === QUERY_FRONTEND ? BUILD_INFO : '/ready', ...probed },
      initialDelaySeconds: 15,
      periodSeconds: 10,
      timeoutSeconds: 1,
      failureThreshold: 3,
    },
  }
}
