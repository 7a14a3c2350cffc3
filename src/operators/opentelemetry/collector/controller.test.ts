import { describe, expect, it } from 'vitest'
import { config } from '../../../../test/support/collectors.ts'
import { renderCollector } from '../../../../test/support/render.ts'

const OTLP = config({ receivers: { otlp: { protocols: { grpc: {}, http: {} } } } })
const names = (list) => list.map(({ name }) => name)

it.each([
  ['deployment', 'ConfigMap ServiceAccount Deployment Service Service Service PodDisruptionBudget NetworkPolicy'],
  ['statefulset', 'ConfigMap ServiceAccount StatefulSet Service Service Service PodDisruptionBudget NetworkPolicy'],
  ['daemonset', 'ConfigMap ServiceAccount DaemonSet Service Service Service NetworkPolicy'],
  ['sidecar', 'ConfigMap ServiceAccount'],
])('mode %s has its children', async (mode, kinds) => {
  expect((await renderCollector({ mode })).children.map(({ kind }) => kind).join(' ')).toBe(kinds)
})

describe('metadata', () => {
  it.each([
    ['registry.test:5000/otelcol', 'latest'],
    ['registry.test:5000/otelcol:1.2', '1.2'],
    [`otelcol:1.2@sha256:${'a'.repeat(64)}`, '1.2'],
    [`otelcol@sha256:${'a'.repeat(64)}`, 'a'.repeat(63)],
  ])('labels the image %s as version %s', async (image, version) => {
    expect((await renderCollector({ image })).template.metadata.labels['app.kubernetes.io/version']).toBe(version)
  })

  it("passes labels and annotations on to every child and pod, except filtered ones and Keelson's own", async () => {
    const given = { team: 'a', 'argocd.test/app': 'x', 'keelson.dev/hash': 'x' }
    const settings = { labelsFilter: ['argocd'], annotationsFilter: ['^argo'] }
    const { children, template } = await renderCollector(
      {},
      { metadata: { labels: given, annotations: given }, settings },
    )
    for (const { metadata } of [...children, template]) {
      for (const map of [metadata.labels, metadata.annotations])
        expect(Object.keys(map).filter((key) => key in given)).toEqual(['team'])
    }
  })

  it("lets a user's label replace the name but never the selector", async () => {
    const labels = { 'app.kubernetes.io/name': 'mine', 'app.kubernetes.io/instance': 'mine' }
    const { template } = await renderCollector({}, { metadata: { labels } })
    expect(template.metadata.labels).toMatchObject({
      'app.kubernetes.io/name': 'mine',
      'app.kubernetes.io/instance': 'shop.edge',
    })
  })

  it('shortens a long name twice for the derived Services', async () => {
    const { names } = await renderCollector({}, { metadata: { name: 'n'.repeat(50) } })
    expect(names).toContain(`Service ${'n'.repeat(50)}-col-headless`)
  })

  it('points the Prometheus annotations at the real telemetry port', async () => {
    const telemetry = {
      metrics: { readers: [{ periodic: {} }, { pull: { exporter: { prometheus: { port: 9464 } } } }] },
    }
    const { template, child } = await renderCollector({
      config: config({ telemetry }),
      podAnnotations: { 'prometheus.io/path': '/m' },
    })
    expect(template.metadata.annotations).toMatchObject({
      'prometheus.io/port': '9464',
      'prometheus.io/path': '/m',
      'prometheus.io/scrape': 'true',
    })
    expect(child('Service', 'edge-collector-monitoring').spec.ports[0].port).toBe(9464)
    const disabled = await renderCollector({ observability: { metrics: { disablePrometheusAnnotations: true } } })
    expect(Object.keys(disabled.template.metadata.annotations)).toEqual(['opentelemetry-operator-config/sha256'])
  })
})

describe('pod', () => {
  it("puts the user's variables first, and adds only those that are missing", async () => {
    const spec = { env: [{ name: 'GOMEMLIMIT', value: '1GiB' }], config: config({ receivers: { kubeletstats: {} } }) }
    const { container } = await renderCollector(spec, { settings: { collectorNoProxy: '.svc' } })
    expect(names(container.env)).toEqual([
      'GOMEMLIMIT',
      'POD_NAME',
      'GOMAXPROCS',
      'K8S_NODE_NAME',
      'NO_PROXY',
      'no_proxy',
    ])
  })

  it('sorts the flags after its own --config', async () => {
    const { container } = await renderCollector({ args: { set: 'a=b', config: 'x', 'feature-gates': '+g' } })
    expect(container.args).toEqual(['--config=/conf/collector.yaml', '--feature-gates=+g', '--set=a=b'])
  })

  it('mounts the config, then the volumes, then the ConfigMaps', async () => {
    const { container, template, child } = await renderCollector({
      volumes: [{ name: 'data', emptyDir: {} }],
      volumeMounts: [{ name: 'data', mountPath: '/data' }],
      configmaps: [{ name: 'geo.db', mountpath: '/maps/' }],
    })
    expect(container.volumeMounts.map(({ mountPath }) => mountPath)).toEqual([
      '/conf',
      '/data',
      '/var/conf/maps/configmap-geo-db',
    ])
    expect(template.spec.volumes.map(({ configMap }) => configMap?.name)).toEqual([
      child('ConfigMap').metadata.name,
      undefined,
      'geo.db',
    ])
  })

  it('probes the first health check by id, with the timings of the spec', async () => {
    const extensions = { 'health_check/b': { endpoint: ':2' }, 'health_check/a': { endpoint: ':1', path: '/up' } }
    const { container } = await renderCollector({
      config: config({ extensions }),
      startupProbe: { failureThreshold: 30 },
    })
    expect(container.livenessProbe).toEqual({ httpGet: { path: '/up', port: 1 } })
    expect(container.startupProbe).toEqual({ httpGet: { path: '/up', port: 1 }, failureThreshold: 30 })
  })

  it.each([
    [{}, 'ClusterFirst'],
    [{ hostNetwork: true }, 'ClusterFirstWithHostNet'],
    [{ hostNetwork: true, podDnsConfig: { nameservers: ['192.0.2.1'] } }, 'None'],
    [{ dnsPolicy: 'Default', podDnsConfig: { nameservers: ['192.0.2.1'] } }, 'Default'],
  ])('with %j resolves by %s', async (spec, policy) => {
    expect((await renderCollector(spec)).template.spec.dnsPolicy).toBe(policy)
  })

  it('names its image pull secrets', async () => {
    const { template } = await renderCollector({ imagePullSecrets: [{ name: 'puller' }] })
    expect(template.spec.imagePullSecrets).toEqual([{ name: 'puller' }])
  })

  it("takes fsGroup from an OpenShift namespace's range, unless it has one", async () => {
    const annotations = {
      'openshift.io/sa.scc.uid-range': '5000/100',
      'openshift.io/sa.scc.supplemental-groups': '7000/100',
    }
    const others = [{ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'shop', annotations } }]
    const fsGroup = async (spec) => (await renderCollector(spec, { others })).template.spec.securityContext.fsGroup
    expect([await fsGroup({}), await fsGroup({ podSecurityContext: { fsGroup: 0 } })]).toEqual([7000, 0])
  })

  it('binds the inferred role to a given service account, and makes none', async () => {
    const { child } = await renderCollector({
      serviceAccount: 'mine',
      config: config({ receivers: { k8s_events: {} } }),
    })
    expect(child('ServiceAccount')).toBeUndefined()
    expect(child('ClusterRoleBinding', 'edge-shop-collector')).toMatchObject({
      roleRef: { name: 'edge-shop-cluster-role' },
      subjects: [{ name: 'mine', namespace: 'shop' }],
    })
  })
})

describe('ports', () => {
  it('opens a UDP receiver as UDP in the NetworkPolicy', async () => {
    const { child } = await renderCollector({ config: config({ receivers: { statsd: {} } }) })
    expect(child('NetworkPolicy', 'edge-collector-networkpolicy').spec.ingress).toEqual([
      {
        ports: [
          { port: 8888, protocol: 'TCP' },
          { port: 8125, protocol: 'UDP' },
        ],
      },
    ])
  })

  it('lets spec.ports win by number and by name', async () => {
    const ports = [
      { name: 'otlp-http', port: 80, targetPort: 4318 },
      { name: 'ingest', port: 4317, hostPort: 4317 },
    ]
    const { child, container } = await renderCollector({ config: OTLP, ports })
    expect(names(child('Service').spec.ports)).toEqual(['otlp-http', 'ingest', 'port-4318'])
    expect(child('Service').spec.ports[1]).toEqual({ name: 'ingest', port: 4317, protocol: 'TCP' })
    expect(names(container.ports)).toEqual(['ingest', 'metrics', 'otlp-http', 'port-4318'])
    expect(container.ports[0].hostPort).toBe(4317)
  })

  it('admits a target port, and keeps a UDP port that shares its number and name with a TCP one', async () => {
    const listen = { listen_address: ':5140' }
    const receivers = { 'tcplog/firewall_logs': listen, 'udplog/firewall_logs': listen }
    const { child } = await renderCollector({
      config: config({ receivers }),
      ports: [{ name: 'syslog', port: 514, targetPort: 5514 }],
    })
    expect(names(child('Service').spec.ports)).toEqual(['syslog', 'port-5140', 'port-5140-udp'])
    expect(child('NetworkPolicy').spec.ingress[0].ports.map(({ port }) => port)).toEqual([8888, 5140, 5140, 514, 5514])
  })

  it('keeps traffic on the node for a DaemonSet', async () => {
    expect((await renderCollector({ mode: 'daemonset' })).child('Service').spec.internalTrafficPolicy).toBe('Local')
  })

  it('routes by subdomain', async () => {
    const { child } = await renderCollector({
      config: OTLP,
      ingress: { type: 'ingress', ruleType: 'subdomain', hostname: 'otel.test' },
    })
    expect(child('Ingress').spec.rules.map(({ host, http }) => host + http.paths[0].path)).toEqual([
      'otlp-grpc.otel.test/',
      'otlp-http.otel.test/',
    ])
  })

  it('makes a Route for each port, and has the router speak h2c to gRPC', async () => {
    const { child } = await renderCollector({ config: OTLP, ingress: { type: 'route', hostname: 'otel.test' } })
    expect(child('Route', 'otlp-grpc-edge-route').spec).toMatchObject({
      host: 'otlp-grpc.otel.test',
      port: { targetPort: 'otlp-grpc' },
      tls: { termination: 'edge' },
    })
    expect(child('Service').spec.ports.map(({ appProtocol }) => appProtocol)).toEqual(['h2c', 'http'])
  })

  it('makes an HTTPRoute for each port but gRPC', async () => {
    const { children } = await renderCollector({ config: OTLP, httpRoute: { enabled: true, gateway: 'public' } })
    expect(children.filter(({ kind }) => kind === 'HTTPRoute')).toMatchObject([
      {
        metadata: { name: 'edge-otlp-http-httproute' },
        spec: { parentRefs: [{ name: 'public', namespace: 'shop' }], rules: [{ backendRefs: [{ port: 4318 }] }] },
      },
    ])
  })

  it('monitors an exporter by the name that its port really has', async () => {
    const { child } = await renderCollector({
      config: config({ exporters: { prometheus: { endpoint: ':9464' } } }),
      ports: [{ name: 'scrape', port: 9464 }],
      observability: { metrics: { enableMetrics: true, extraLabels: { release: 'mon' } } },
    })
    expect(child('ServiceMonitor', 'edge-collector')).toMatchObject({
      metadata: { labels: { release: 'mon' } },
      spec: { endpoints: [{ port: 'scrape' }] },
    })
    expect(child('ServiceMonitor', 'edge-monitoring-collector').spec.endpoints).toEqual([{ port: 'monitoring' }])
  })
})

it('autoscales the resource itself, on memory, CPU and then custom metrics', async () => {
  const custom = {
    type: 'Pods',
    pods: { metric: { name: 'queue' }, target: { type: 'AverageValue', averageValue: '1k' } },
  }
  const { child } = await renderCollector({
    autoscaler: {
      minReplicas: 2,
      maxReplicas: 4,
      targetCPUUtilization: 70,
      targetMemoryUtilization: 80,
      metrics: [custom],
    },
  })
  expect(child('HorizontalPodAutoscaler').spec).toMatchObject({
    scaleTargetRef: { kind: 'OpenTelemetryCollector', name: 'edge' },
    metrics: [{ resource: { name: 'memory' } }, { resource: { name: 'cpu' } }, custom],
  })
  expect(child('Deployment').spec.replicas).toBe(2)
})
