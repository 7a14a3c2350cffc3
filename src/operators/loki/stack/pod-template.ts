import type { StringMap } from 'keelson/kube'
import type { IContainer, IPodSpec, IPodTemplateSpec } from 'kubernetes-models/v1'
import { COMPONENT_LABEL, type Component, GATEWAY, INSTANCE_LABEL, labelOf, RULER } from './components.ts'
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

export interface TemplateInputs {
  name: string
  labels: StringMap
  part: PodPart
  spec: IPodSpec
}

/** A ServiceAccount that somebody has put on a workload by hand stays, since a cloud role may be bound to it. */
export function accountOf(stack: Stack, component: Component, live: IPodTemplateSpec | undefined): string {
  const current = live?.spec?.serviceAccountName
  if (current && ![stack.name, stack.child(RULER), stack.child(GATEWAY)].includes(current)) return current
  const hasOwn = component === GATEWAY || (component === RULER && stack.hasOpenShiftTenants)
  return hasOwn ? stack.child(component) : stack.name
}

/** Adds what the pods of every component have in common: placement, zones and the security standard. */
export function podTemplate(
  stack: Stack,
  component: Component,
  { name, labels, part, spec }: TemplateInputs,
): IPodTemplateSpec {
  const { nodeSelector, tolerations, podAntiAffinity } = stack.spec.template?.[component.field] ?? {}
  const labelSelector = { matchLabels: { [INSTANCE_LABEL]: stack.name, [COMPONENT_LABEL]: labelOf(component) } }
  const oneToANode = {
    preferredDuringSchedulingIgnoredDuringExecution: [
      { weight: 100, podAffinityTerm: { labelSelector, topologyKey: 'kubernetes.io/hostname' } },
    ],
  }
  const zoned = isZoned(stack, component)
  return {
    metadata: {
      name,
      labels: { ...labels, ...(zoned && { [ZONE_AWARE_LABEL]: 'enabled' }) },
      annotations: {
        ...part.annotations,
        [ROLL_ANNOTATION]: stack.resource.metadata.annotations?.[ROLL_ANNOTATION] ?? '',
        ...(zoned && { [ZONE_KEYS_ANNOTATION]: stack.zones.map(({ topologyKey }) => topologyKey).join(',') }),
      },
    },
    spec: {
      ...(stack.gates.restrictedPodSecurityStandard ? restricted(spec) : spec),
      volumes: part.volumes,
      nodeSelector,
      tolerations,
      affinity: {
        nodeAffinity: stack.gates.defaultNodeAffinity ? ON_LINUX : undefined,
        podAntiAffinity: podAntiAffinity ?? oneToANode,
      },
      topologySpreadConstraints: zoned
        ? stack.zones.map((zone) => ({ ...zone, whenUnsatisfiable: 'DoNotSchedule', labelSelector }))
        : undefined,
    },
  }
}

function restricted(spec: IPodSpec): IPodSpec {
  const confine = (container: IContainer): IContainer => ({
    ...container,
    securityContext: { ...container.securityContext, allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } },
  })
  return {
    ...spec,
    securityContext: { ...spec.securityContext, runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } },
    initContainers: spec.initContainers?.map(confine),
    containers: spec.containers.map(confine),
  }
}
