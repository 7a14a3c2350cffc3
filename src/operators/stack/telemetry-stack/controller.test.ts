import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, describe, expect, it } from 'vitest'
import { temporaryDir } from '../../../../test/support/process.ts'
import {
  descendants,
  renderTelemetry,
  telemetryController,
  telemetryStack,
} from '../../../../test/support/telemetry.ts'
import { parseYaml } from '../../../kube/yaml.ts'
import { openApiOf } from '../../../runtime/api/openapi.ts'
import { readResource, validateResource } from '../../../runtime/render/validate.ts'
import { analyzeQuery } from '../../loki/logql/query.ts'
import { TelemetryStack } from '../api/telemetry-stack.ts'

const ON = { enabled: true }
const FORWARD = { forward: { endpoint: 'http://tempo:4317' } }
const EVERYTHING = { ...FORWARD, agent: ON, instrumentation: ON, dapr: ON }

const dir = temporaryDir()
afterAll(dir.remove)
const ENCRYPTED = { config: join(dir.path, 'gates.yaml') }
writeFileSync(
  ENCRYPTED.config,
  'featureGates: {lokiStackGateway: true, httpEncryption: true, builtInCertManagement: {enabled: true}}',
)

const collectorOf = (rendered, name = 'shop-otlp') => rendered.child('OpenTelemetryCollector', name).spec

describe('parts', () => {
  it.each([
    [{}, 'loki otlp loki folder logs grafana'],
    [EVERYTHING, 'loki otlp agent loki folder logs grafana instrumentation tracing otlp-token'],
    [{ grafana: { enabled: false } }, 'loki otlp'],
    [{ datasource: { enabled: false }, folder: { enabled: false } }, 'loki otlp grafana'],
    [{ grafana: { enabled: false }, datasource: ON }, 'loki otlp loki logs'],
  ])('of %j', async (spec, names) => {
    const { children, warnings } = await renderTelemetry(spec)
    expect([children.map(({ metadata }) => metadata.name.replace('shop-', '')).join(' '), warnings]).toEqual([
      names,
      [],
    ])
  })

  it('depend on neither the day nor the UID, and delete no log unless asked', async () => {
    const [first, again] = await Promise.all(
      ['2026', '2031'].map((uid) => renderTelemetry(EVERYTHING, { now: new Date(uid), metadata: { uid } })),
    )
    expect(again.children).toEqual(first.children)
    const { storage, limits } = first.child('LokiStack').spec
    expect(storage.schemas).toEqual([{ version: 'v13', effectiveDate: '2020-01-01' }])
    expect(limits.global.retention).toBeUndefined()
    const kept = await renderTelemetry({ retentionDays: 30 })
    expect(kept.child('LokiStack').spec.limits.global.retention).toEqual({ days: 30 })
  })

  it("get the stack's labels but an applyset's, and keep the one that content selects by", async () => {
    const { child } = await renderTelemetry(
      { grafana: { metadata: { labels: { team: 'b', 'stack.keelson.dev/name': 'other' } } } },
      { metadata: { labels: { shard: 'a', 'applyset.kubernetes.io/part-of': 'x' } } },
    )
    expect(child('Grafana').metadata.labels).toEqual({ shard: 'a', team: 'b', 'stack.keelson.dev/name': 'shop' })
  })

  it('all fit under the longest name', async () => {
    const services = (await descendants(EVERYTHING, {}, 'a'.repeat(33)))('Service')
    expect(Math.max(...services.map(({ metadata }) => metadata.name.length))).toBeLessThanOrEqual(63)
    expect((await renderTelemetry({}, { metadata: { name: 'a'.repeat(34) } })).mistakes).toEqual([
      expect.stringMatching(/^metadata.name: .*at most 33/),
    ])
  })
})

describe('wiring', () => {
  it.each([
    ['https', {}, {}],
    ['https', ENCRYPTED, {}],
    ['http', {}, { loki: { spec: { mutualTLS: { enabled: false } } } }],
  ])('over %s names only Services, Secrets and ConfigMaps that are made (%#)', async (scheme, flags, spec) => {
    const find = await descendants({ ...EVERYTHING, ...spec, tenant: 'team-1' }, flags)
    const [collector, agent] = find('OpenTelemetryCollector').map(({ spec }) => spec)
    const [{ spec: source }] = find('GrafanaDatasource')
    const exporter = collector.config.exporters['otlp_http/loki']
    const urls = [exporter.endpoint, source.datasource.url, agent.config.exporters.otlp_http.endpoint]
    expect(urls.map((url) => url.split(':')[0])).toEqual([scheme, scheme, 'http'])
    for (const { hostname, port } of urls.map((url) => new URL(url))) {
      const [service] = find('Service', hostname.replace('.obs.svc', ''))
      expect(service.spec.ports).toContainEqual(expect.objectContaining({ port: Number(port) }))
    }
    expect([exporter.headers['X-Scope-OrgID'], source.datasource.secureJsonData.httpHeaderValue1]).toEqual([
      'team-1',
      'team-1',
    ])

    const references = (source.valuesFrom ?? []).map(({ valueFrom }) => valueFrom)
    expect(references).toHaveLength(scheme === 'https' ? 3 : 0)
    for (const { secretKeyRef, configMapKeyRef } of references) {
      const { name, key } = secretKeyRef ?? configMapKeyRef
      expect(Object.keys(find(secretKeyRef ? 'Secret' : 'ConfigMap', name)[0].data)).toContain(key)
    }
    const files = (collector.volumeMounts ?? []).flatMap(({ name, mountPath }) => {
      const { secret, configMap } = collector.volumes.find((volume) => volume.name === name)
      const [{ data }] = secret ? find('Secret', secret.secretName) : find('ConfigMap', configMap.name)
      return Object.keys(data).map((key) => `${mountPath}/${key}`)
    })
    const { reload_interval: _, ...used } = exporter.tls ?? {}
    expect(Object.values(used)).toEqual(files)
  })

  it('asks whom to admit to Loki when Grafana runs elsewhere', async () => {
    const grafana = { spec: { external: { url: 'http://grafana.monitoring.svc:3000' } } }
    const loki = { spec: { networkPolicies: { allowFrom: [{ namespaceSelector: { matchLabels: { team: 'ops' } } }] } } }
    expect((await renderTelemetry({ grafana })).warnings).toEqual([
      expect.stringContaining('networkPolicies.allowFrom'),
    ])
    expect((await renderTelemetry({ grafana, loki })).warnings).toEqual([])
    const peersOf = async (spec) => (await renderTelemetry(spec)).child('LokiStack').spec.networkPolicies.allowFrom
    expect(await peersOf({ grafana })).toEqual([{ namespaceSelector: {} }])
    expect(await peersOf({ grafana, loki })).toEqual(loki.spec.networkPolicies.allowFrom)
  })

  it("goes round a gateway, through Loki's policies, and warns of a tenant that the gateway hides", async () => {
    const tenants = { mode: 'openshift-network' }
    const { warnings } = await renderTelemetry({ loki: { spec: { tenants } } })
    expect(warnings).toEqual([expect.stringMatching(/^spec.tenant: is application, .* serves network$/)])

    const find = await descendants({
      loki: { spec: { networkPolicies: { ruleSet: 'RestrictIngressEgress' } } },
    })
    const podLabels = (name) => find('Deployment', name)[0].spec.template.metadata.labels
    for (const [purpose, client, server] of [
      ['write', 'shop-otlp-collector', 'shop-loki-distributor'],
      ['read', 'shop-grafana-deployment', 'shop-loki-query-frontend'],
    ]) {
      const [{ spec }] = find('NetworkPolicy', `shop-loki-allow-stack-${purpose}`)
      expect(podLabels(server)).toMatchObject(spec.podSelector.matchLabels)
      expect(podLabels(client)).toMatchObject(spec.ingress[0].from[0].podSelector.matchLabels)
    }
  })

  it("follows an override of the collector's ports", async () => {
    const protocols = { http: { endpoint: '0.0.0.0:5318' }, grpc: { endpoint: '0.0.0.0:5317' } }
    const config = { receivers: { otlp: { protocols } } }
    const rendered = await renderTelemetry({ ...EVERYTHING, collector: { spec: { config } } })
    expect([
      collectorOf(rendered, 'shop-agent').config.exporters.otlp_http.endpoint,
      rendered.child('Instrumentation').spec.exporter.endpoint,
      rendered.child('Configuration').spec.tracing.otel.endpointAddress,
    ]).toEqual([...Array(2).fill('http://shop-otlp-collector.obs.svc:5318'), 'shop-otlp-collector.obs.svc:5317'])
  })

  it.each([
    [{ endpoint: 'http://tempo:4317' }, 'otlp_grpc', { endpoint: 'tempo:4317', tls: { insecure: true } }],
    [{ endpoint: 'https://[::1]', protocol: 'grpc' }, 'otlp_grpc', { endpoint: '[::1]:443' }],
    [{ endpoint: 'https://a.test/${file:x}' }, 'otlp_http', { endpoint: 'https://a.test/$${file:x}' }],
  ])('forwards to %j', async (forward, type, settings) => {
    const { config } = collectorOf(await renderTelemetry({ forward: { ...forward, signals: ['traces'] } }))
    const { sending_queue: _, ...exporter } = config.exporters[`${type}/forward`]
    expect([exporter, Object.keys(config.service.pipelines)]).toEqual([settings, ['logs', 'traces']])
  })

  it.each([
    [{}, 'otlp none none'],
    [{ ...FORWARD, agent: ON }, 'none otlp otlp'],
  ])('has SDKs send what %j takes, and no log twice', async (spec, exporters) => {
    const { env } = (await renderTelemetry({ ...spec, instrumentation: ON })).child('Instrumentation').spec
    const values = env.filter(({ name }) => name.endsWith('_EXPORTER')).map(({ value }) => value)
    expect(values.join(' ')).toBe(exporters)
  })

  it('keeps the agent to its node, and off the logs of the collectors that carry logs', async () => {
    const find = await descendants({ agent: ON }, { stackAgentImage: 'mine:1' })
    const { config } = find('OpenTelemetryCollector', 'shop-agent')[0].spec
    const [daemons] = find('DaemonSet')
    const carriers = [daemons, ...find('Deployment', 'shop-otlp-collector')].map(({ metadata }) => metadata.name)
    expect(config.receivers.file_log.exclude).toEqual(carriers.map((name) => `/var/log/pods/obs_${name}-*/*/*.log`))
    const [{ image, env }] = daemons.spec.template.spec.containers
    const node = env.find(({ name }) => name === config.processors.k8s_attributes.filter.node_from_env_var)
    expect([image, node.valueFrom.fieldRef.fieldPath]).toEqual(['mine:1', 'spec.nodeName'])
  })

  it("has a dashboard of valid queries on the stack's datasource, whatever its uid", async () => {
    const { child } = await renderTelemetry({ datasource: { spec: { uid: 'mine' } } })
    const { panels } = JSON.parse(child('GrafanaDashboard').spec.json)
    expect(new Set(panels.map(({ datasource }) => datasource.uid))).toEqual(new Set(['mine']))
    for (const { type, targets } of panels) {
      const expr = targets[0].expr
        .replace(/\$__\w+/, '5m')
        .replace(/\$\{.*?\}/, 'x')
        .replace(/\$\w+/g, '.+')
      expect(analyzeQuery(type === 'logs' ? `rate(${expr} [1m])` : expr, 'MetricExpr').problem).toBeUndefined()
    }
  })

  it('gives way to another dashboard source, another folder, and an external Grafana', async () => {
    const external = { url: 'https://grafana.test' }
    const { child, mistakes } = await renderTelemetry({
      grafana: { spec: { external } },
      dashboard: { spec: { configMapRef: { name: 'mine', key: 'board' }, folder: 'General' } },
    })
    expect([mistakes, child('Grafana').spec]).toEqual([
      [],
      { external, acceptFrom: { notificationPolicy: [], plugins: [] } },
    ])
    expect(Object.keys(child('GrafanaDashboard').spec)).toEqual(['instanceSelector', 'uid', 'configMapRef', 'folder'])
  })
})

describe('by default', () => {
  it('is closed by mutual TLS and a NetworkPolicy, and serves no delete API, with a retention too', async () => {
    const find = await descendants({ retentionDays: 30 })
    const { server, compactor } = parseYaml(find('ConfigMap', 'shop-loki-config')[0].data['config.yaml'])
    expect(server.http_tls_config.client_auth_type).toBe('RequireAndVerifyClientCert')
    expect(find('NetworkPolicy', 'shop-loki-loki-allow-namespace')[0].spec.ingress).toEqual([
      { from: [{ podSelector: {} }] },
    ])
    expect(compactor.retention_enabled).toBeUndefined()
    const [{ args }] = find('StatefulSet', 'shop-loki-compactor')[0].spec.template.spec.containers
    expect(args).toEqual(
      expect.arrayContaining(['-compactor.retention-enabled=true', '-compactor.deletion-mode=disabled']),
    )
  })

  it("has the collector answer with Loki's own answer, unless an override gives it a disk", async () => {
    const exporterWith = async (own) => {
      const collector = { spec: { config: { exporters: { 'otlp_http/loki': own } } } }
      return collectorOf(await renderTelemetry({ collector })).config.exporters['otlp_http/loki']
    }
    expect(await exporterWith({})).toMatchObject({
      sending_queue: { wait_for_result: true },
      retry_on_failure: { max_elapsed_time: '20s' },
    })
    const onDisk = await exporterWith({ sending_queue: { storage: 'file_storage' } })
    expect([onDisk.sending_queue.wait_for_result, onDisk.retry_on_failure]).toEqual([
      undefined,
      { max_elapsed_time: '0s' },
    ])
  })

  it.each([
    ['1x.demo', 1, '100m'],
    ['1x.pico', 2, '100m'],
    ['1x.medium', 3, '1'],
  ])('sizes and spreads the collector of %s', async (size, replicas, cpu) => {
    const [{ spec }] = (await descendants({ size }))('Deployment', 'shop-otlp-collector')
    const { metadata, spec: pod } = spec.template
    expect([spec.replicas, pod.containers[0].resources.requests.cpu]).toEqual([replicas, cpu])
    expect(pod.topologySpreadConstraints).toHaveLength(2)
    for (const { labelSelector } of pod.topologySpreadConstraints)
      expect(metadata.labels).toMatchObject(labelSelector.matchLabels)
  })

  it('has an agent that rolls past full nodes (S1), survives a power loss (S2) and follows links (S4)', async () => {
    const find = await descendants({ agent: ON })
    const [{ spec }] = find('DaemonSet')
    expect(spec.updateStrategy.rollingUpdate.maxUnavailable).toBe('51%')
    expect(JSON.stringify(spec.template.spec.affinity)).toContain('fargate')
    expect(spec.template.spec.volumes.map(({ hostPath }) => hostPath?.path)).toContain('/var/lib/docker/containers')
    const { extensions } = find('OpenTelemetryCollector', 'shop-agent')[0].spec.config
    expect(extensions.file_storage).toMatchObject({ fsync: true, recreate: true })
  })

  it('runs the ruler for an Alertmanager', async () => {
    const find = await descendants({ alertmanager: { endpoints: ['http://alerts:9093'] } })
    const { ruler } = parseYaml(find('ConfigMap', 'shop-loki-config')[0].data['config.yaml'])
    expect(ruler.alertmanager_url).toBe('http://alerts:9093')
  })
})

describe('mistakes', () => {
  it.each([
    [{ collector: { spec: { replcas: 2 } } }, 'spec.collector.spec.replcas: unknown field. Did you mean "replicas"?'],
    [{ agent: { ...ON, spec: { env: [{ name: 'A', valu: '' }] } } }, 'spec.agent.spec.env[0].valu: unknown field'],
    [{ dapr: { ...ON, spec: { tracing: { samplingRate: 1 } } } }, 'spec.dapr.spec.tracing.samplingRate: must be text'],
    [{ loki: { spec: { template: { querier: { replicas: -1 } } } } }, 'spec.loki.spec.template.querier.replicas: must'],
    [{ collector: { spec: { config: { receivers: { otlp: { protocols: { http: null } } } } } } }, 'keep the receiver'],
    [{ collector: { spec: { mode: 'sidecar' } } }, 'spec.collector.spec.mode: cannot be sidecar'],
    [{ collector: { spec: { replicas: 2, autoscaler: { maxReplicas: 3 } } } }, 'use autoscaler.minReplicas'],
    [{ agent: { ...ON, spec: { mode: 'deployment' } } }, 'spec.agent.spec.mode: must be daemonset'],
    [{ loki: { metadata: { annotations: { 'keelson.dev/outlives-owner': 'true' } } } }, "Keelson's own keys"],
    [{ datasource: { enabled: false }, dashboard: ON }, 'spec.dashboard.enabled: needs the datasource'],
    [{ loki: { spec: { tenants: { mode: 'passthrough' } } } }, 'spec.loki.spec.tenants.passthrough.ca: is required'],
    [{ tenant: 'a|b' }, 'spec.tenant: must be'],
    [{ forward: { endpoint: 'https://me:secret@a.test' } }, 'spec.forward.endpoint: must be an http://'],
    [{ forward: { endpoint: 'http://a.test:port' } }, 'spec.forward.endpoint: is not a URL'],
    [{ forward: { endpoint: 'http://a.test/v1/traces' } }, 'must end before /v1'],
    [{ forward: { endpoint: 'http://a.test/otlp', protocol: 'grpc' } }, 'can have no path'],
  ])('refuses %j', async (spec, message) => {
    expect((await renderTelemetry(spec)).mistakes).toEqual([expect.stringContaining(message)])
  })

  it.each([
    [{ agent: { spec: { image: 'x' } } }, 'spec.agent: has no effect without enabled: true'],
    [
      {
        collector: {
          spec: { config: { processors: { batch: {} }, service: { pipelines: { logs: { processors: ['batch'] } } } } },
        },
      },
      'acknowledges lines before Loki has them',
    ],
    [{ dapr: ON }, 'spec.dapr: sends traces that the collector refuses'],
    [{ agent: ON, instrumentation: ON }, 'spec.instrumentation: sends nothing'],
  ])('warns of %j', async (spec, message) => {
    expect((await renderTelemetry(spec)).warnings).toEqual([expect.stringContaining(message)])
  })

  it('refuses an update that its child would refuse', () => {
    const controller = telemetryController()
    const specs = [{}, { collector: { spec: { mode: 'statefulset' } } }]
    const [previous, next] = specs.map((spec) => readResource(controller, telemetryStack(spec)))
    expect(() => validateResource(controller, next, { previous })).toThrow('spec.collector.spec.mode: cannot change')
  })
})

it('describes every field, and has no default that could change a stored spec', () => {
  const fieldsOf = (schema) =>
    Object.entries((schema.items ?? schema).properties ?? {}).flatMap((entry) => [entry, ...fieldsOf(entry[1])])
  const fields = [TelemetryStack.spec, ...Object.values(TelemetryStack.status)].map(openApiOf).flatMap(fieldsOf)
  expect(fields.length).toBeGreaterThan(60)
  expect(fields.filter(([, field]) => !field.description || 'default' in field)).toEqual([])
})
