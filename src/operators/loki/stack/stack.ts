import { type ObjectMeta, plain, type StringMap } from 'keelson/kube'
import type { IResourceRequirements } from 'kubernetes-models/v1'
import type { LokiStack, StackSpec } from '../api/lokistack.ts'
import type { ComponentTemplate } from '../api/template.ts'
import type { Tenants } from '../api/tenants.ts'
import type { Gates } from '../gates.ts'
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
  readonly gates: Gates
  readonly size: Size

  constructor(resource: LokiStack, settings: Settings) {
    this.resource = resource
    this.name = resource.metadata.name
    this.namespace = resource.metadata.namespace ?? ''
    this.spec = resource.spec
    this.settings = settings
    this.gates = settings.config.gates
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

  replicas(component: Component): number {
    // Two compactors would corrupt the index.
    return (
      (component !== COMPACTOR && this.spec.template?.[component.field]?.replicas) ||
      this.size.components[component.field][0]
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
