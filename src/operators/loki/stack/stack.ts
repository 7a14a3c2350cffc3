import { type ObjectMeta, plain, type StringMap } from 'keelson/kube'
import type { IResourceRequirements } from 'kubernetes-models/v1'
import type { LokiStack, StackSpec } from '../api/lokistack.ts'
import type { ComponentTemplate, PodSettings } from '../api/template.ts'
import type { Tenants } from '../api/tenants.ts'
import { type Gates, gatesFor } from '../gates.ts'
import type { Settings } from '../settings.ts'
import {
  ALWAYS_RUNNING,
  COMPACTOR,
  COMPONENT_LABEL,
  type Component,
  GATEWAY,
  INSTANCE_LABEL,
  labelOf,
  PATTERN_INGESTER,
  RULER,
  STACK_LABELS,
} from './components.ts'
import { SIZES, type Size } from './sizes.ts'

export type Protocol = 'http' | 'grpc'

/** A LokiStack together with the operator's settings: the names and numbers on which every builder has to agree. */
export class Stack {
  readonly resource: LokiStack
  readonly name: string
  readonly namespace: string
  readonly spec: StackSpec
  readonly settings: Settings
  /** The operator's, with what this stack's fields turn on. */
  readonly gates: Gates
  readonly size: Size

  constructor(resource: LokiStack, settings: Settings) {
    this.resource = resource
    this.name = resource.metadata.name
    this.namespace = resource.metadata.namespace ?? ''
    this.spec = resource.spec
    this.settings = settings
    this.gates = gatesFor(settings.config.gates, resource.spec)
    this.size = SIZES[resource.spec.size]
  }

  /** Undefined when there is no gateway. */
  get tenants(): Tenants | undefined {
    return this.gates.lokiStackGateway ? this.spec.tenants : undefined
  }

  get hasOpenShiftTenants(): boolean {
    return this.tenants?.mode.startsWith('openshift') ?? false
  }

  get usesOpenShift(): boolean {
    return this.gates.openshift.enabled || this.hasOpenShiftTenants
  }

  get encryptedProtocols(): Protocol[] {
    return (['http', 'grpc'] as const).filter((protocol) => this.gates[`${protocol}Encryption`])
  }

  get hasMutualTls(): boolean {
    return this.gates.httpEncryption && this.gates.grpcEncryption
  }

  /** Under the operator's gate, the certificate that the gateway shows its clients comes from elsewhere. */
  get issuesGatewayCertificate(): boolean {
    const { httpEncryption, builtInCertManagement, openshift } = this.gates
    const isGiven =
      this.tenants?.gateway?.tls || openshift.servingCertsService || this.settings.config.gates.httpEncryption
    return this.runs(GATEWAY) && httpEncryption && builtInCertManagement.enabled && !isGiven
  }

  /** The components that run Loki itself. */
  get lokiComponents(): Component[] {
    const patterns = this.spec.template?.patternIngester
    return [
      ...ALWAYS_RUNNING,
      ...(this.spec.rules?.enabled ? [RULER] : []),
      ...(patterns && patterns.replicas !== 0 ? [PATTERN_INGESTER] : []),
    ]
  }

  get components(): Component[] {
    return [...this.lokiComponents, ...(this.tenants ? [GATEWAY] : [])]
  }

  get replicationFactor(): number {
    return this.spec.replication?.factor ?? this.spec.replicationFactor ?? this.size.replicationFactor
  }

  get zones(): { topologyKey: string; maxSkew: number }[] {
    return this.spec.replication?.zones ?? []
  }

  get advertisesPodIp(): boolean {
    const { instanceAddrType, enableIPv6 = false } = this.spec.hashRing?.memberlist ?? {}
    return instanceAddrType === 'podIP' || enableIPv6
  }

  runs(component: Component): boolean {
    return this.components.includes(component)
  }

  template({ field }: Component): ComponentTemplate {
    return this.spec.template?.[field] ?? {}
  }

  /** The component's own, laid over those for all. */
  podSettings(component: Component): PodSettings {
    const [all = {}, own] = [this.spec.template, this.template(component)]
    return {
      podLabels: { ...all.podLabels, ...own.podLabels },
      podAnnotations: { ...all.podAnnotations, ...own.podAnnotations },
      priorityClassName: own.priorityClassName ?? all.priorityClassName,
      topologySpreadConstraints: own.topologySpreadConstraints ?? all.topologySpreadConstraints,
    }
  }

  /** With an autoscaler, the fewest. */
  replicas(component: Component): number {
    const { replicas, autoscaler } = this.template(component)
    // Two compactors would corrupt the index.
    return (
      (component !== COMPACTOR && (autoscaler?.minReplicas ?? replicas)) || this.size.components[component.field][0]
    )
  }

  resources({ field }: Component): IResourceRequirements {
    const [, cpu, memory] = this.size.components[field]
    const given = this.spec.template?.[field]?.resources
    const requests = plain({ cpu, memory, ...given?.requests }) as IResourceRequirements['requests']
    const limits = { ...(this.spec.template?.useRequestsAsLimits && requests), ...given?.limits }
    return { ...given, requests: unlessEmpty(requests), limits: unlessEmpty(limits) }
  }

  /** The stack's name, followed by the parts. */
  child(...parts: (Component | string)[]): string {
    return [this.name, ...parts.map((part) => (typeof part === 'string' ? part : part.name))].join('-')
  }

  /** The full name of the Service with the name that `child` gives. */
  host(...parts: (Component | string)[]): string {
    return `${this.child(...parts)}.${this.namespace}.svc.${this.settings.clusterDomain}`
  }

  labels(component?: Component): StringMap {
    return { ...STACK_LABELS, [INSTANCE_LABEL]: this.name, ...(component && { [COMPONENT_LABEL]: labelOf(component) }) }
  }

  /** For a child of a component, named for the component and then `suffix`. */
  metadata(component: Component, ...suffix: string[]): ObjectMeta {
    return { name: this.child(component, ...suffix), labels: this.labels(component) }
  }
}

function unlessEmpty<T extends object>(map: T | undefined): T | undefined {
  return map && Object.keys(map).length > 0 ? map : undefined
}
