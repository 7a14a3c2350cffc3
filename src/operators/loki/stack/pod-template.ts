import type { StringMap } from 'keelson/kube'
import type { IContainer, IPodSpec, IPodTemplateSpec } from 'kubernetes-models/v1'
import { COMPONENT_LABEL, type Component, GATEWAY, INSTANCE_LABEL, labelOf, RULER } from './components.ts'
import type { Origin } from './origin.ts'
import type { PodPart } from './pod-parts.ts'
import type { Stack } from './stack.ts'
import { isZoned, ZONE_AWARE_LABEL, ZONE_KEYS_ANNOTATION } from './zones.ts'

/** Setting this on a LokiStack rolls its pods. The Go operator does so when it has renewed certificates. */
const ROLL_ANNOTATION = 'loki.grafana.com/certRotationRequiredAt'

const ON_LINUX = {
  requiredDuringSchedulingIgnoredDuringExecution: {
    nodeSelectorTerms: [
      { matchExpressions: [{ key: 'kubernetes.io/os', operator: 'In' as const, values: ['linux'] }] },
    ],
  },
}

/** The user and group of Loki's image. */
const LOKI_ID = 10_001

export interface PodSecurity {
  /** The user and group to state. None on OpenShift, which assigns them and refuses a pod that states others. */
  id?: number
  /** Whether pods meet the Pod Security level `restricted`. */
  restricted: boolean
  /** Under `runAsNonRoot`, an image whose user is root or a name starts only with this. */
  runAsUser?: number
}

export function podSecurity({ gates }: Stack, { isNew }: Origin, onOpenShift: boolean): PodSecurity {
  const id = onOpenShift ? undefined : LOKI_ID
  return { id, restricted: isNew || gates.restrictedPodSecurityStandard, runAsUser: isNew ? id : undefined }
}

export interface TemplateInputs {
  name: string
  labels: StringMap
  part: PodPart
  security: PodSecurity
  spec: IPodSpec
}

/** A ServiceAccount that somebody has put on a workload by hand stays, since a cloud role may be bound to it. */
export function accountOf(stack: Stack, component: Component, live: IPodTemplateSpec | undefined): string {
  const current = live?.spec?.serviceAccountName
  if (current && ![stack.name, stack.child(RULER), stack.child(GATEWAY)].includes(current)) return current
  const hasOwn = component === GATEWAY || (component === RULER && stack.hasOpenShiftTenants)
  return hasOwn ? stack.child(component) : stack.name
}

/** Adds what the pods of every component have in common: the user's settings, placement, zones and the security standard. */
export function podTemplate(
  stack: Stack,
  component: Component,
  { name, labels, part, security, spec }: TemplateInputs,
): IPodTemplateSpec {
  const { nodeSelector, tolerations, podAntiAffinity } = stack.template(component)
  const { podLabels, podAnnotations, priorityClassName, topologySpreadConstraints = [] } = stack.podSettings(component)
  const labelSelector = { matchLabels: { [INSTANCE_LABEL]: stack.name, [COMPONENT_LABEL]: labelOf(component) } }
  const oneToANode = {
    preferredDuringSchedulingIgnoredDuringExecution: [
      { weight: 100, podAffinityTerm: { labelSelector, topologyKey: 'kubernetes.io/hostname' } },
    ],
  }
  const zoned = isZoned(stack, component)
  const spread = [
    ...(zoned ? stack.zones.map((zone) => ({ ...zone, whenUnsatisfiable: 'DoNotSchedule' as const })) : []),
    ...topologySpreadConstraints,
  ].map((constraint) => ({ labelSelector, ...constraint }))
  return {
    metadata: {
      name,
      labels: { ...podLabels, ...labels, ...(zoned && { [ZONE_AWARE_LABEL]: 'enabled' }) },
      annotations: {
        ...podAnnotations,
        ...part.annotations,
        [ROLL_ANNOTATION]: stack.resource.metadata.annotations?.[ROLL_ANNOTATION] ?? '',
        ...(zoned && { [ZONE_KEYS_ANNOTATION]: stack.zones.map(({ topologyKey }) => topologyKey).join(',') }),
      },
    },
    spec: {
      ...(security.restricted ? restricted(spec, security) : spec),
      volumes: part.volumes,
      imagePullSecrets: stack.spec.imagePullSecrets,
      priorityClassName,
      nodeSelector,
      tolerations,
      affinity: {
        nodeAffinity: stack.gates.defaultNodeAffinity ? ON_LINUX : undefined,
        podAntiAffinity: podAntiAffinity ?? oneToANode,
      },
      topologySpreadConstraints: spread.length > 0 ? spread : undefined,
    },
  }
}

function restricted(spec: IPodSpec, { runAsUser }: PodSecurity): IPodSpec {
  const confine = (container: IContainer): IContainer => ({
    ...container,
    securityContext: { ...container.securityContext, allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } },
  })
  return {
    ...spec,
    securityContext: {
      ...spec.securityContext,
      runAsUser,
      runAsNonRoot: true,
      seccompProfile: { type: 'RuntimeDefault' },
    },
    initContainers: spec.initContainers?.map(confine),
    containers: spec.containers.map(confine),
  }
}
