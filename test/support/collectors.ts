import { expect } from 'vitest'
import { HTTPRoute, PodMonitor, Route, ServiceMonitor } from '../../src/kube/kinds.ts'
import { openTelemetry } from '../../src/operators/opentelemetry/operator.ts'
import { eventually } from './cluster.ts'

/** A config with one pipeline that uses every component given. */
export function config({
  receivers = { otlp: { protocols: { grpc: {} } } },
  processors,
  exporters = { debug: {} },
  extensions,
  telemetry,
} = {}) {
  const pipeline = {
    receivers: Object.keys(receivers),
    processors: processors && Object.keys(processors),
    exporters: Object.keys(exporters),
  }
  const service = { extensions: extensions && Object.keys(extensions), telemetry, pipelines: { metrics: pipeline } }
  return JSON.parse(JSON.stringify({ receivers, processors, exporters, extensions, service }))
}

export function collector(spec = {}, metadata = {}) {
  return {
    apiVersion: 'opentelemetry.io/v1beta1',
    kind: 'OpenTelemetryCollector',
    metadata: { name: 'edge', ...metadata },
    spec: { config: config(), ...spec },
  }
}

/** Yields every kind of child that one collector can have at once. */
export const FULL_SPEC = {
  autoscaler: { maxReplicas: 3 },
  resources: { limits: { memory: '512Mi' } },
  env: [{ name: 'SITE', value: 'north' }],
  ingress: { type: 'ingress', hostname: 'otel.test' },
  httpRoute: { enabled: true, gateway: 'public' },
  observability: { metrics: { enableMetrics: true } },
  config: config({
    receivers: { otlp: { protocols: { grpc: {}, http: {} } }, zipkin: {} },
    processors: { k8sattributes: {} },
    exporters: { prometheus: { endpoint: ':9464' } },
    extensions: { health_check: {} },
  }),
}

export async function installOptionalKinds(cluster) {
  for (const kind of [HTTPRoute, PodMonitor, Route, ServiceMonitor]) await cluster.installKind(kind)
  // The operator learns of them through a watch, a moment later.
  const available = () => cluster.operatorLog().filter(({ state }) => state === 'listed')
  await eventually(() =>
    expect(available().map(({ kind }) => kind)).toEqual(
      expect.arrayContaining(['HTTPRoute', 'PodMonitor', 'Route', 'ServiceMonitor']),
    ),
  )
}

export const [CONTROLLER] = openTelemetry.controllers(openTelemetry.settings.parse({}))

export async function childrenOf({ client }, { metadata }) {
  const lists = await Promise.all(
    CONTROLLER.owns.map((kind) => client.list(kind, { labelSelector: `keelson.dev/owner-uid=${metadata.uid}` })),
  )
  return lists.flatMap(({ items }) => items)
}
