import { type Controller, type CustomKind, InvalidInput, type Resource } from 'keelson'
import { parseField, readResource } from 'keelson/advanced'
import { isSameType, type KubeObject, type TypeName } from 'keelson/kube'
import { grafanaAccess } from '../../grafana/api/access.ts'
import { GrafanaDashboard, GrafanaFolder } from '../../grafana/api/dashboards.ts'
import { GrafanaDatasource } from '../../grafana/api/datasource.ts'
import { Grafana } from '../../grafana/api/grafana.ts'
import type { LokiAccess } from '../../loki/api/access.ts'
import { LokiStack } from '../../loki/api/lokistack.ts'
import { collectorAccess } from '../../opentelemetry/api/access.ts'
import { Collector } from '../../opentelemetry/api/collector.ts'
import { Instrumentation } from '../../opentelemetry/api/instrumentation.ts'
import { DaprConfiguration, DEFAULT_TENANT, type TelemetryStack } from '../api/telemetry-stack.ts'
import { blamingOverride, nameOf, type Part, type PartField, withOverrides } from './part.ts'
import { agentSpec } from './parts/agent.ts'
import { collectorSpec } from './parts/collector.ts'
import { dashboardSpec, datasourceSpec, folderSpec, grafanaSpec } from './parts/grafana.ts'
import { admittingPolicy, lokiSpec } from './parts/loki.ts'
import { daprSpec, daprSpecSchema, instrumentationSpec, type OtlpUrls, SIGNALS, type Signal } from './parts/senders.ts'

/** What a stack is built with, beside its spec. */
export interface Dependencies {
  agentImage: string
  lokiAccess(resource: LokiStack): LokiAccess
  /** Those of the children's kinds, whether or not they run in this process. */
  controllers: Controller[]
}

/** A stack's children, each wired to the others as their overrides have left them. */
export class Assembly {
  readonly stack: TelemetryStack
  readonly parts: Part[] = []
  readonly policies: KubeObject[] = []
  readonly tenant: string
  readonly loki: LokiAccess
  readonly collector: Collector
  readonly otlp: OtlpUrls
  readonly grafana?: Grafana
  readonly #dependencies: Dependencies

  /** @throws InvalidInput for an override that does not fit its child's schema */
  constructor(stack: TelemetryStack, dependencies: Dependencies, caHash?: string) {
    const { tenant = DEFAULT_TENANT, forward, agent, instrumentation, dapr } = stack.spec
    this.stack = stack
    this.tenant = tenant
    this.#dependencies = dependencies

    const lokiStack = this.#add('loki', LokiStack, lokiSpec(stack))
    this.loki = dependencies.lokiAccess(lokiStack)
    this.collector = this.#add('collector', Collector, collectorSpec({ loki: this.loki, tenant, forward, caHash }))
    this.otlp = otlpUrls(this.collector)
    if (agent?.enabled) this.#addAgent()
    this.grafana = this.#addGrafana()
    if (instrumentation?.enabled)
      this.#add('instrumentation', Instrumentation, instrumentationSpec(this.otlp, this.sdkSignals))
    if (dapr?.enabled) this.#addDapr()
    if (lokiStack.spec.networkPolicies?.ruleSet === 'RestrictIngressEgress') this.#addPolicies()
  }

  get children(): KubeObject[] {
    return [...this.parts.map(({ object }) => object), ...this.policies]
  }

  /** What the collector takes by OTLP. An override may have added a pipeline. */
  get signals(): Signal[] {
    const pipelines = Object.entries(this.collector.spec.config.service.pipelines)
    return SIGNALS.filter((signal) =>
      pipelines.some(([id, { receivers }]) => id.split('/')[0] === signal && receivers.includes('otlp')),
    )
  }

  /** With the agent, a log that an SDK sent too would be stored twice. */
  get sdkSignals(): Signal[] {
    return this.signals.filter((signal) => signal !== 'logs' || !this.has('agent'))
  }

  has(field: PartField): boolean {
    return this.parts.some((part) => part.field === field)
  }

  controllerOf(kind: TypeName): Controller | undefined {
    return this.#dependencies.controllers.find((controller) => isSameType(controller.for, kind))
  }

  #add<T extends Resource>(field: PartField, kind: CustomKind<T>, spec: object): T {
    const controller = this.controllerOf(kind)
    if (!controller) throw new Error(`a stack cannot check a ${kind.kind} without its controller`)
    const object = withOverrides(this.stack, field, kind, spec)
    const resource = blamingOverride(this.stack, field, object, () => readResource(controller, object))
    this.parts.push({ field, kind, object, resource })
    return resource as T
  }

  #addAgent(): void {
    const metadata = { ...this.collector.metadata, name: nameOf(this.stack, 'agent') }
    const carriers = [{ ...this.collector, metadata }, this.collector].map((one) => collectorAccess(one).name)
    const inputs = { image: this.#dependencies.agentImage, endpoint: this.otlp.http, carriers }
    this.#add('agent', Collector, agentSpec(this.stack, inputs))
  }

  #addGrafana(): Grafana | undefined {
    const { stack } = this
    const { grafana, datasource, folder, dashboard } = stack.spec
    const hasGrafana = grafana?.enabled ?? true
    const source =
      (datasource?.enabled ?? hasGrafana)
        ? this.#add('datasource', GrafanaDatasource, datasourceSpec(stack, this.loki, this.tenant))
        : undefined
    const home = (folder?.enabled ?? hasGrafana) ? this.#add('folder', GrafanaFolder, folderSpec(stack)) : undefined
    const board =
      source && dashboard?.enabled !== false
        ? this.#add('dashboard', GrafanaDashboard, dashboardSpec(stack, datasourceUid(source), home?.metadata.name))
        : undefined
    return hasGrafana ? this.#add('grafana', Grafana, grafanaSpec(stack, board?.spec.uid)) : undefined
  }

  #addDapr(): void {
    const object = withOverrides(this.stack, 'dapr', DaprConfiguration, daprSpec(this.otlp))
    blamingOverride(this.stack, 'dapr', object, () => parseField(daprSpecSchema, object.spec, ['spec']))
    this.parts.push({ field: 'dapr', kind: DaprConfiguration, object, resource: object })
  }

  #addPolicies(): void {
    const reader = this.grafana && grafanaAccess(this.grafana).podLabels
    this.policies.push(admittingPolicy(this.stack, 'write', this.loki.write, collectorAccess(this.collector).podLabels))
    if (reader) this.policies.push(admittingPolicy(this.stack, 'read', this.loki.read, reader))
  }
}

function otlpUrls(collector: Collector): OtlpUrls {
  const { grpc, http } = collectorAccess(collector).otlp
  if (grpc && http) return { grpc, http }
  throw new InvalidInput('InvalidSpec', {
    path: ['spec', 'collector', 'spec', 'config'],
    message: 'has to keep the receiver otlp in a pipeline, with grpc and http, since the other parts send to it',
  })
}

function datasourceUid({ spec }: GrafanaDatasource): string {
  const uid = spec.uid ?? spec.datasource.uid
  if (uid) return uid
  throw new InvalidInput('InvalidSpec', {
    path: ['spec', 'datasource', 'spec', 'uid'],
    message: 'is required, since the dashboard refers to it',
  })
}
