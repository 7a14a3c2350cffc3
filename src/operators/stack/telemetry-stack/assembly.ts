import { type Controller, type CustomKind, InvalidInput, type Resource } from 'keelson'
import { parseField, readResource } from 'keelson/advanced'
import { isSameType, type KubeObject, type TypeName, valueAt } from 'keelson/kube'
import { grafanaAccess } from '../../grafana/api/access.ts'
import { GrafanaDashboard, GrafanaFolder } from '../../grafana/api/dashboards.ts'
import { GrafanaDatasource } from '../../grafana/api/datasource.ts'
import { Grafana } from '../../grafana/api/grafana.ts'
import type { LokiAccess, LokiOperator } from '../../loki/api/access.ts'
import { LokiStack } from '../../loki/api/lokistack.ts'
import { RulerConfig } from '../../loki/api/ruler-config.ts'
import { collectorAccess } from '../../opentelemetry/api/access.ts'
import { Collector } from '../../opentelemetry/api/collector.ts'
import { Instrumentation } from '../../opentelemetry/api/instrumentation.ts'
import { DaprConfiguration, type TelemetryStack } from '../api/telemetry-stack.ts'
import { DEFAULT_TENANT, type Tenant } from '../api/tenants.ts'
import { type KnownTenants, knownTenants } from './known-tenants.ts'
import {
  blamingOverride,
  type Draft,
  nameOf,
  type Part,
  type PartField,
  type Place,
  placeOf,
  tenantPlaceOf,
  withOverrides,
} from './part.ts'
import { agent } from './parts/agent.ts'
import { collector } from './parts/collector.ts'
import { events } from './parts/events.ts'
import { dashboard, datasource, folder, grafana, sourceOfAll, sourceOfTenant } from './parts/grafana.ts'
import { admittingPolicy, closedLoki, openLoki, outsideClients, rulerConfig } from './parts/loki.ts'
import { daprSpec, daprSpecSchema, instrumentationSpec, type OtlpUrls, SIGNALS, type Signal } from './parts/senders.ts'

/** What a stack is built with, beside its spec. */
export interface Dependencies {
  agentImage: string
  loki: LokiOperator
  /** Those of the children's kinds, whether or not they run in this process. */
  controllers: Controller[]
}

/** What `render` has read from the cluster. None of it changes which children there are, or their addresses. */
export interface Observed {
  earlierTenants?: KnownTenants
  /** The namespace from which the probe runs. */
  probeFrom?: string
  /** During an upgrade: Loki stays as the earlier release has made it. */
  staysOpen?: boolean
  /** Loki is about to get TLS, and has yet to issue its clients' certificate. */
  lacksCertificate?: boolean
}

/** A stack's children, each wired to the others as their overrides have left them. */
export class Assembly {
  readonly stack: TelemetryStack
  readonly parts: Part[] = []
  readonly policies: KubeObject[] = []
  readonly tenant: string
  readonly knownTenants: KnownTenants
  readonly lokiStack: LokiStack
  readonly loki: LokiAccess
  readonly collector: Collector
  readonly otlp: OtlpUrls
  readonly #dependencies: Dependencies

  /** @throws InvalidInput for an override that does not fit its child's schema */
  constructor(stack: TelemetryStack, dependencies: Dependencies, observed: Observed = {}) {
    const { tenant = DEFAULT_TENANT, tenants = [], alertmanager, instrumentation, dapr } = stack.spec
    this.stack = stack
    this.tenant = tenant
    this.knownTenants = knownTenants(stack, observed.earlierTenants)
    this.#dependencies = dependencies

    this.lokiStack = this.#addLoki(observed)
    this.loki = dependencies.loki.accessOf(this.lokiStack)
    if (alertmanager) this.#add(placeOf(stack, 'alertmanager'), RulerConfig, rulerConfig(alertmanager.endpoints))
    const loki = observed.lacksCertificate ? { ...this.loki, tls: undefined } : this.loki
    const inputs = { loki, image: dependencies.agentImage }
    this.collector = this.#add(placeOf(stack, 'collector'), Collector, collector(stack, inputs))
    this.otlp = otlpUrls(this.collector)
    this.#addCarriers()
    this.#addGrafana()
    if (instrumentation?.enabled)
      this.#add(placeOf(stack, 'instrumentation'), Instrumentation, {
        spec: instrumentationSpec(this.otlp, this.sdkSignals),
      })
    if (dapr?.enabled) this.#addDapr()
    for (const one of tenants) if (one.grafana?.enabled) this.#addGrafanaOf(one)
    if (this.lokiStack.spec.networkPolicies?.ruleSet === 'RestrictIngressEgress') this.#addPolicies()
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

  get needsToken(): boolean {
    return this.has('agent') || this.has('events') || Boolean(this.stack.spec.tenants?.length)
  }

  /** The stack's own, or that of the named tenant. */
  part<T extends Resource>(field: PartField, tenant?: string): Part<T> | undefined {
    return this.parts.find((part): part is Part<T> => part.field === field && part.tenant?.name === tenant)
  }

  has(field: PartField): boolean {
    return this.part(field) !== undefined
  }

  controllerOf(kind: TypeName): Controller | undefined {
    return this.#dependencies.controllers.find((controller) => isSameType(controller.for, kind))
  }

  /** @param finish changes the child after its overrides */
  #add<T extends Resource>(place: Place, kind: CustomKind<T>, draft: Draft, finish?: (child: Resource) => void): T {
    const controller = this.controllerOf(kind)
    if (!controller) throw new Error(`a stack cannot check a ${kind.kind} without its controller`)
    const object = withOverrides(this.stack, place, kind, draft)
    finish?.(object)
    const resource = blamingOverride(this.stack, place, object, () => readResource(controller, object))
    this.parts.push({ ...place, kind, object, resource })
    return resource as T
  }

  #addLoki({ staysOpen, probeFrom }: Observed): LokiStack {
    const { stack } = this
    const place = placeOf(stack, 'loki')
    if (staysOpen) return this.#add(place, LokiStack, openLoki(stack))
    const { issuesCertificates } = this.#dependencies.loki
    const draft = closedLoki(stack, { tenants: this.knownTenants, issuesCertificates, probeFrom })
    return this.#add(place, LokiStack, draft, (child) => {
      const peers = valueAt(child, ['spec', 'networkPolicies', 'allowFrom'])
      if (Array.isArray(peers)) peers.unshift(...outsideClients(stack, probeFrom))
    })
  }

  #addCarriers(): void {
    const { stack } = this
    const inputs = { image: this.#dependencies.agentImage, endpoint: this.otlp.http }
    const carriers = (['agent', 'collector'] as const).map((field) => {
      const metadata = { ...this.collector.metadata, name: nameOf(stack, field) }
      return collectorAccess({ ...this.collector, metadata }).name
    })
    if (stack.spec.agent?.enabled) this.#add(placeOf(stack, 'agent'), Collector, agent(stack, { ...inputs, carriers }))
    if (stack.spec.events?.enabled) this.#add(placeOf(stack, 'events'), Collector, events(stack, inputs))
  }

  #addGrafana(): void {
    const { stack } = this
    const { spec } = stack
    const hasGrafana = spec.grafana?.enabled ?? true
    const add = <T extends Resource>(field: PartField, kind: CustomKind<T>, draft: (place: Place) => Draft): T =>
      this.#add(placeOf(stack, field), kind, draft(placeOf(stack, field)))
    const all = sourceOfAll(this.loki, [...new Set([this.tenant, ...this.knownTenants.map(({ name }) => name)])])
    const source =
      (spec.datasource?.enabled ?? hasGrafana)
        ? add('datasource', GrafanaDatasource, (place) => datasource(stack, place, all))
        : undefined
    const home =
      (spec.folder?.enabled ?? hasGrafana) ? add('folder', GrafanaFolder, (place) => folder(stack, place)) : undefined
    const board =
      source && spec.dashboard?.enabled !== false
        ? add('dashboard', GrafanaDashboard, (place) =>
            dashboard(stack, place, requiredUid(source), home?.metadata.name),
          )
        : undefined
    if (hasGrafana) add('grafana', Grafana, (place) => grafana(place, board?.spec.uid))
  }

  #addGrafanaOf(tenant: Tenant): void {
    const { stack } = this
    const add = <T extends Resource>(field: PartField, kind: CustomKind<T>, draft: (place: Place) => Draft): T =>
      this.#add(tenantPlaceOf(stack, tenant, field), kind, draft(tenantPlaceOf(stack, tenant, field)))
    const own = sourceOfTenant(stack, this.loki, tenant.name)
    const source = add('datasource', GrafanaDatasource, (place) => datasource(stack, place, own))
    const board = add('dashboard', GrafanaDashboard, (place) => dashboard(stack, place, requiredUid(source)))
    add('grafana', Grafana, (place) => grafana(place, board.spec.uid))
  }

  #addDapr(): void {
    const place = placeOf(this.stack, 'dapr')
    const object = withOverrides(this.stack, place, DaprConfiguration, { spec: daprSpec(this.otlp) })
    blamingOverride(this.stack, place, object, () => parseField(daprSpecSchema, object.spec, ['spec']))
    this.parts.push({ ...place, kind: DaprConfiguration, object, resource: object })
  }

  #addPolicies(): void {
    const own = this.part<Grafana>('grafana')
    const reader = own && grafanaAccess(own.resource).podLabels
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

export function datasourceUid({ spec }: GrafanaDatasource): string | undefined {
  return spec.uid ?? spec.datasource.uid
}

function requiredUid(source: GrafanaDatasource): string {
  const uid = datasourceUid(source)
  if (uid) return uid
  throw new InvalidInput('InvalidSpec', {
    path: ['spec', 'datasource', 'spec', 'uid'],
    message: 'is required, since the dashboard refers to it',
  })
}
