import { expect, it } from 'vitest'
import { config } from '../../../../test/support/collectors.ts'
import { renderCollector } from '../../../../test/support/render.ts'

const withReceivers = (receivers) => ({ config: config({ receivers }) })
const podsMetric = (target) => ({
  autoscaler: { maxReplicas: 3, metrics: [{ type: 'Pods', pods: target && { metric: { name: 'm' }, target } }] },
})
const allocated = (spec, allocator) => ({
  mode: 'statefulset',
  ...withReceivers({ prometheus: {} }),
  targetAllocator: { enabled: true, ...allocator },
  ...spec,
})

it.each([
  [
    'spec.config.service.pipelines.metrics.exporters[0]: "debug" is not defined',
    { config: { ...config(), exporters: {} } },
  ],
  [
    'spec.config.service.extensions[0]: "health_check" is not defined',
    { config: { ...config({ extensions: { health_check: {} } }), extensions: {} } },
  ],
  [
    "spec.config.service.pipelines.app: a pipeline's name must start with a signal",
    { config: { ...config(), service: { pipelines: { app: config().service.pipelines.metrics } } } },
  ],
  ['spec.config.service.pipelines.metrics.exporters: must not be empty', { config: config({ exporters: {} }) }],
  [
    'spec.config.connectors.forward: must be an exporter of one pipeline and a receiver of another',
    { config: { ...config({ exporters: { forward: {} } }), exporters: {}, connectors: { forward: {} } } },
  ],
  [
    'spec.config.receivers.syslog.tcp: syslog has no default port',
    { config: config({ receivers: { syslog: { tcp: {} } } }) },
  ],
  ['spec.selector: is not supported in mode deployment', { selector: {} }],
  [
    'spec.selector: tier: In needs values',
    { mode: 'sidecar', selector: { matchExpressions: [{ key: 'tier', operator: 'In' }] } },
  ],
  ['spec.configFrom[0]: takes either a name or a selector', { configFrom: [{ key: 'a' }] }],
  ['spec.configFrom[0].selector: must not be empty', { configFrom: [{ selector: {} }] }],
  ['spec.replcas: unknown field. Did you mean "replicas"?', { replcas: 2 }],
  ['spec.tolerations[0].efect: unknown field. Did you mean "effect"?', { tolerations: [{ efect: 'NoSchedule' }] }],
  ['spec.env[0].value: must be text, not 1: put it in quotes', { env: [{ name: 'A', value: 1 }] }],
  ['spec.volumeMounts[0].mountPath: is required', { volumeMounts: [{ name: 'data' }] }],
  ['spec.resources.limits.memory: must be a quantity', { resources: { limits: { memory: '512MB' } } }],
  ['spec.mode: must be one of "daemonset"', { mode: 'Deployment' }],
  ['spec.config: must be a map in v1beta1', { config: 'receivers: {}' }],
  ['spec.config.exporters: is required', { config: { ...config(), exporters: null } }],
  ['spec.volumeClaimTemplates: is not supported in mode deployment', { volumeClaimTemplates: [{}] }],
  ['spec.persistentVolumeClaimRetentionPolicy: is not supported', { persistentVolumeClaimRetentionPolicy: {} }],
  ['spec.daemonSetUpdateStrategy.type: is not supported', { daemonSetUpdateStrategy: { type: 'OnDelete' } }],
  [
    'spec.deploymentUpdateStrategy.type: is not supported',
    { mode: 'daemonset', deploymentUpdateStrategy: { type: 'Recreate' } },
  ],
  ['spec.tolerations: is not supported in mode sidecar', { mode: 'sidecar', tolerations: [{}] }],
  ['spec.ingress.type: is not supported in mode sidecar', { mode: 'sidecar', ingress: { type: 'ingress' } }],
  [
    'spec.ingress.hostname: must name a domain',
    { autoscaler: { maxReplicas: 2 }, ingress: { type: 'ingress', ruleType: 'subdomain', hostname: '*' } },
  ],
  ['spec.ports[0]: the port name "Web"', { ports: [{ name: 'Web', port: 80 }] }],
  ['spec.ports[0]: the port number 70000', { ports: [{ name: 'web', port: 70000 }] }],
  ['spec.config.receivers.zipkin: the port number 99999', withReceivers({ zipkin: { endpoint: ':99999' } })],
  ['spec.config.receivers.zipkin.endpoint: must be an address', withReceivers({ zipkin: { endpoint: 9411 } })],
  [
    'spec.config.receivers.otlp.protocols.grcp: otlp has no such protocol',
    withReceivers({ otlp: { protocols: { grcp: {} } } }),
  ],
  ['spec.config.receivers.tcplog: tcp_log has no default port', withReceivers({ tcplog: {} })],
  [
    'spec.config.service.telemetry.metrics.address: its port must be a number',
    { config: config({ telemetry: { metrics: { address: ':${env:PORT}' } } }) },
  ],
  ['spec.autoscaler.maxReplicas: is required', { autoscaler: { minReplicas: 2 } }],
  ['spec.autoscaler.minReplicas: must not be greater', { autoscaler: { minReplicas: 3, maxReplicas: 2 } }],
  ['spec.replicas: must not be greater', { replicas: 3, autoscaler: { minReplicas: 1, maxReplicas: 2 } }],
  [
    'spec.autoscaler.behavior.scaleUp.stabilizationWindowSeconds: must be between',
    { autoscaler: { maxReplicas: 2, behavior: { scaleUp: { stabilizationWindowSeconds: 3601 } } } },
  ],
  ['spec.autoscaler.metrics[0].pods: is required', podsMetric()],
  ['spec.autoscaler.metrics[0].pods.target.averageValue: must be at least 1', podsMetric({ type: 'AverageValue' })],
  ['spec.autoscaler.metrics[0].pods.target.value: must be at least 1', podsMetric({ type: 'Value', value: '500m' })],
  ['spec.autoscaler.metrics[0].pods.target.type: must be Value', podsMetric({ type: 'Utilization' })],
  [
    'spec.podDisruptionBudget: takes minAvailable or maxUnavailable',
    { podDisruptionBudget: { minAvailable: 1, maxUnavailable: '10%' } },
  ],
  ['spec.targetAllocator.enabled: is not supported in mode deployment', allocated({ mode: 'deployment' })],
  ['spec.targetAllocator.allocationStrategy: must be per-node', allocated({ mode: 'daemonset' })],
  ['spec.config.receivers: the target allocator needs', allocated(withReceivers({ 'prometheus/a': {} }))],
  [
    'spec.config.receivers.prometheus.config: needs a scrape config',
    allocated(withReceivers({ prometheus: { config: {} } })),
  ],
  [
    'spec.targetAllocator.mtls.tls: needs serverCertificate',
    allocated({}, { mtls: { enabled: true, useCertManager: false } }),
  ],
])('rejects: %s', async (message, spec) => {
  const { mistakes, children } = await renderCollector(spec)
  expect(mistakes).toEqual([expect.stringContaining(message)])
  expect(children).toEqual([])
})

it.each([
  ['spec.config.exporters.debug: is null', { config: config({ exporters: { debug: null } }) }],
  [
    'spec.config.procesors: is left out of the collector\'s file: unknown field. Did you mean "processors"?',
    { config: { ...config(), procesors: {} } },
  ],
  [
    'spec.config.exporters.prometheus: port 8888/TCP is also that of service.telemetry',
    { config: config({ exporters: { prometheus: {} } }) },
  ],
  ['spec.args.config: is ignored', { args: { config: '/mine.yaml' } }],
  ['spec.livenessProbe: has no effect without the health_check', { livenessProbe: { periodSeconds: 5 } }],
  ['spec.serviceName: has no effect in mode deployment', { serviceName: 'peers' }],
  ['spec.autoscaler: has no effect without maxReplicas', { autoscaler: { targetCPUUtilization: 50 } }],
  [
    'spec.httpRoute: has no effect, since no receiver opens a port other than gRPC',
    { httpRoute: { enabled: true, gateway: 'g' } },
  ],
  [
    'Deployment edge-collector has the variable A more than once',
    {
      env: [
        { name: 'A', value: '1' },
        { name: 'A', value: '2' },
      ],
    },
  ],
])('warns: %s', async (message, spec) => {
  const { mistakes, warnings } = await renderCollector(spec)
  expect({ mistakes, warnings }).toEqual({ mistakes: [], warnings: [expect.stringContaining(message)] })
})

it('takes a connector for a defined receiver and exporter', async () => {
  const pipelines = {
    traces: { receivers: ['otlp'], exporters: ['count'] },
    metrics: { receivers: ['count'], exporters: ['debug'] },
  }
  const { warnings } = await renderCollector({
    config: { ...config(), connectors: { count: {} }, service: { pipelines } },
  })
  expect(warnings).toEqual([])
})

it('reports every mistake at once', async () => {
  const { mistakes } = await renderCollector({
    autoscaler: { minReplicas: 2 },
    volumeClaimTemplates: [{}],
    ports: [{ port: 80 }],
  })
  expect(mistakes).toHaveLength(3)
})

it('refuses banned components in FIPS mode only', async () => {
  const mistakesWith = async (fips) =>
    (await renderCollector({}, { settings: { fips, fipsDisabledComponents: 'receiver.debug, exporter.debug' } }))
      .mistakes
  expect(await mistakesWith(true)).toEqual(['spec.config.exporters.debug: debug is not allowed in FIPS mode'])
  expect(await mistakesWith(false)).toEqual([])
})
