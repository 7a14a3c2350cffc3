import { X509Certificate } from 'node:crypto'
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, it } from 'vitest'
import * as kinds from '../src/kube/kinds.ts'
import { PriorityLevelConfiguration } from '../src/kube/other-kinds.ts'
import { decodeData } from '../src/kube/secrets.ts'
import { parseYaml } from '../src/kube/yaml.ts'
import { GrafanaDashboard } from '../src/operators/grafana/api/dashboards.ts'
import { GrafanaDatasource } from '../src/operators/grafana/api/datasource.ts'
import { Grafana } from '../src/operators/grafana/api/grafana.ts'
import { LokiStack } from '../src/operators/loki/api/lokistack.ts'
import { AlertingRule } from '../src/operators/loki/api/rules.ts'
import { Collector } from '../src/operators/opentelemetry/api/collector.ts'
import { Instrumentation } from '../src/operators/opentelemetry/api/instrumentation.ts'
import { DaprConfiguration, TelemetryStack } from '../src/operators/stack/api/telemetry-stack.ts'
import { conditionOf, connectCluster, eventually } from './support/cluster.ts'
import { startSandbox } from './support/sandbox.ts'
import { BUCKET, telemetryStack, tenant } from './support/telemetry.ts'

const NO_GRAFANA = { grafana: { enabled: false } }
const FORWARD = { forward: { endpoint: 'http://127.0.0.1:4317' } }

let cluster
let ns

async function freshNamespace(metadata) {
  ns = await cluster.namespace(metadata)
  await ns.create(kinds.Secret, BUCKET)
}

const apply = (spec, ...flags) => ns.tryKubectl(['apply', '--server-side', '-f', '-', ...flags], telemetryStack(spec))
const ready = () => ns.settled(TelemetryStack, 'shop')

async function applied(spec) {
  const { code, stderr } = await apply(spec)
  expect(code, stderr).toBe(0)
  return ready()
}

function unready(reason, text) {
  return eventually(async () => {
    const stack = await ns.get(TelemetryStack, 'shop')
    expect(conditionOf(stack)).toMatchObject({ status: 'False', reason, message: expect.stringMatching(text) })
    return stack
  })
}

describe('on the shared sandbox', () => {
  beforeAll(async () => {
    cluster = await connectCluster()
  })
  beforeEach(() => freshNamespace())
  afterEach(() => ns.kubectl(['delete', 'telemetrystacks', '--all', '--wait=false']))

  it('turns ready with all its pods, tells its addresses, and prunes the parts that are switched off', async () => {
    const { status } = await applied({ ...FORWARD, agent: { enabled: true }, instrumentation: { enabled: true } })
    const pods = await ns.list(kinds.Pod)
    expect(pods.map((pod) => conditionOf(pod)?.status)).toEqual(Array(6 + 1 + 3 + 1).fill('True'))
    expect(status).toMatchObject({
      readyParts: '8/8',
      otlp: { http: `http://shop-otlp-collector.${ns.name}.svc:4318` },
      grafana: { url: `http://shop-grafana-service.${ns.name}.svc:3000` },
    })
    expect(conditionOf({ status }, 'Delivering')).toMatchObject({ status: 'Unknown', reason: 'Unproved' })
    expect(await ns.get(kinds.Secret, status.grafana.adminSecret)).toBeDefined()
    const { spec } = await ns.get(kinds.Service, 'shop-otlp-collector')
    expect(spec.ports.map(({ port }) => port)).toEqual([4317, 4318])
    expect(conditionOf(await ns.get(GrafanaDashboard, 'shop-logs'), 'DashboardSynchronized').status).toBe('True')
    expect((await ns.kubectl(['get', 'tstack'])).stdout).toMatch(
      /shop +True +PartsReady +8\/8 +http.*:4318 +http.*:3000/,
    )
    // What the children's own webhooks and controllers add is no hand edit.
    expect(await ns.events('Restored')).toEqual([])

    const { metadata } = await ns.get(LokiStack, 'shop-loki')
    const after = await applied(NO_GRAFANA)
    expect([after.status.readyParts, after.status.grafana]).toEqual(['2/2', undefined])
    await ns.untilGone(Grafana, 'shop-grafana')
    await ns.untilGone(GrafanaDashboard, 'shop-logs')
    await ns.untilGone(Collector, 'shop-agent')
    await ns.untilGone(Instrumentation, 'shop-instrumentation')
    expect((await ns.get(LokiStack, 'shop-loki')).metadata).toMatchObject({ uid: metadata.uid, generation: 1 })
  })

  it("rolls up a child's bad input, and a pod that its collector does not report", async () => {
    await ns.delete(kinds.Secret, 'bucket')
    await apply(NO_GRAFANA)
    await unready('PartFailed', /^LokiStack shop-loki: .*"bucket"/)
    await ns.create(kinds.Secret, BUCKET)
    await ready()

    await apply({
      ...NO_GRAFANA,
      collector: { spec: { podAnnotations: { 'sandbox.keelson.dev/state': 'CrashLoopBackOff' } } },
    })
    const { status } = await unready('PartFailed', /^OpenTelemetryCollector shop-otlp: Deployment .*CrashLoopBackOff/)
    expect(status.parts.map(({ state }) => state)).toEqual(['Ready', 'Failed'])

    await apply({ ...NO_GRAFANA, folder: { enabled: true } })
    await unready('PartFailed', /^GrafanaFolder shop-folder: no Grafana is selected/)
    await applied(NO_GRAFANA)
  })

  it('lays overrides over its wiring, takes them back, and leaves the replicas to an autoscaler', async () => {
    const config = { processors: { memory_limiter: { check_interval: '5s' } } }
    const spec = { config, resources: { limits: { cpu: '2' }, requests: null }, autoscaler: { maxReplicas: 3 } }
    await applied({ ...NO_GRAFANA, collector: { metadata: { labels: { team: 'a' } }, spec } })
    await ns.kubectl(['scale', 'otelcol/shop-otlp', '--replicas=2'])
    const deployment = await ns.until(kinds.Deployment, 'shop-otlp-collector', { status: { readyReplicas: 2 } })
    expect(deployment.spec.template.spec.containers[0].resources).toEqual({ limits: { cpu: '2', memory: '512Mi' } })

    await applied({ ...NO_GRAFANA, collector: { spec: { autoscaler: spec.autoscaler } } })
    const collector = await ns.get(Collector, 'shop-otlp')
    expect(collector.metadata.labels.team).toBeUndefined()
    expect(collector.spec).toMatchObject({
      replicas: 2,
      config: { processors: { memory_limiter: { check_interval: '1s' } } },
    })
  })

  it('refuses a misspelt override, and one that its child would refuse, by its path', async () => {
    expect((await apply({ loki: { spec: { template: { ingestor: {} } } } })).stderr).toContain(
      'spec.loki.spec.template.ingestor: unknown field. Did you mean "ingester"?',
    )
    expect((await apply({ grafana: { spec: { config: { server: { http_port: '0' } } } } })).stderr).toContain(
      'spec.grafana.spec.config.server.http_port: must be from 1 to 65535',
    )
    expect(await ns.names(TelemetryStack)).toEqual([])
  })

  it("runs in a restricted namespace, keeps its claims and Grafana's password when deleted, and comes back on them", async () => {
    await freshNamespace({ labels: { 'pod-security.kubernetes.io/enforce': 'restricted' } })
    const stored = async () => ({
      claims: (await ns.list(kinds.PersistentVolumeClaim)).map(({ metadata: { name, uid, deletionTimestamp } }) => ({
        name,
        uid,
        deletionTimestamp,
      })),
      config: parseYaml((await ns.get(kinds.ConfigMap, 'shop-loki-config')).data['config.yaml']),
      login: (await ns.get(kinds.Secret, 'shop-grafana-admin-credentials')).data,
    })
    const claim = { spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } } }
    const spec = { events: { enabled: true }, grafana: { spec: { persistentVolumeClaim: claim } } }
    await applied(spec)
    const before = await stored()
    expect(before.claims.map(({ name }) => name)).toEqual(
      expect.arrayContaining(['wal-shop-loki-ingester-0', 'shop-grafana-pvc']),
    )

    await ns.delete(TelemetryStack, 'shop')
    await eventually(async () => expect(await ns.names(kinds.Pod)).toEqual([]))
    await applied(spec)
    expect(await stored()).toEqual(before)
  })

  it('has forty tenants, each with a credential of its own, and rules that keep to their tenant', async () => {
    const name = (index) => `team-${index}`
    const selecting = (index) => ({ namespaceSelector: { matchLabels: { [`${ns.name}/team`]: name(index) } } })
    const tenants = Array.from({ length: 40 }, (_, index) =>
      tenant(name(index), { ...selecting(index), retentionDays: 30, grafana: { enabled: index === 0 } }),
    )
    const spec = { tenants, alertmanager: { endpoints: ['http://127.0.0.1:9093'] }, ...NO_GRAFANA }
    const { status } = await applied(spec)
    expect(status.tenants[0]).toEqual({
      name: 'team-0',
      secret: 'shop-tenant-team-0',
      grafana: {
        url: expect.stringContaining('shop-team-0-grafana'),
        adminSecret: 'shop-team-0-grafana-admin-credentials',
      },
      datasourceUid: expect.stringMatching(/^loki-/),
    })
    const credential = await eventually(async () => {
      const values = decodeData((await ns.get(kinds.Secret, 'shop-tenant-team-39')).data)
      expect(Object.keys(values)).toEqual(['ca.crt', 'tls.crt', 'tls.key', 'url'])
      return values
    })
    const [own, lokis] = [credential['tls.crt'], credential['ca.crt']].map((pem) => new X509Certificate(pem))
    expect([own.subjectAltName, own.verify(lokis.publicKey)]).toEqual(['DNS:team-39.tenants.keelson.dev', false])

    const team = await cluster.namespace({ labels: selecting(7).namespaceSelector.matchLabels })
    const groups = [{ name: 'g', rules: [{ alert: 'Jam', expr: 'sum(rate({a="b"}[1m])) > 0' }] }]
    const verdictFor = async (tenantID) => {
      await team.create(AlertingRule, { metadata: { name: tenantID }, spec: { tenantID, groups } })
      return eventually(async () => {
        const stored = await team.get(AlertingRule, tenantID)
        const said = stored.status.conditions.map(({ message }) => message).join()
        expect(said).toMatch(RegExp(`(Picked up by LokiStack [^,]*|LokiStack )${ns.name}/shop-loki(,|$| does not let)`))
        return said
      })
    }
    expect(await verdictFor('team-7')).toMatch(/^Picked up/)
    expect(await verdictFor('team-8')).toContain('does not let the rules')
    await team.kubectl(['delete', 'alertingrules', '--all'])

    await applied({ ...spec, tenants: tenants.slice(0, 39) })
    await ns.untilGone(kinds.Secret, 'shop-tenant-team-39')
    expect((await ns.get(LokiStack, 'shop-loki')).spec.limits.tenants['team-39']).toEqual({ retention: { days: 30 } })
  })

  describe('a limited author', () => {
    const CORE = 'lokistacks,opentelemetrycollectors'
    const asDeveloper = (spec, ...flags) => apply(spec, '--as', `developer-${ns.name}`, ...flags)

    async function allow(name, resources) {
      const user = `developer-${ns.name}`
      await ns.kubectl(['create', 'role', name, '--verb=*', `--resource=${resources}`])
      await ns.kubectl(['create', 'rolebinding', name, `--role=${name}`, `--user=${user}`])
      await eventually(async () =>
        expect((await ns.tryKubectl(['auth', 'can-i', 'create', resources.split(',')[0], '--as', user])).code).toBe(0),
      )
    }

    beforeEach(() => allow('stacks', 'telemetrystacks'))

    it('needs the right to write each kind of child', async () => {
      await allow('core', CORE)
      expect((await asDeveloper({})).stderr).toContain('grafanas.grafana.integreatly.org (create, patch)')
      const confined = { loki: { spec: { networkPolicies: { ruleSet: 'RestrictIngressEgress' } } } }
      expect((await asDeveloper({ ...NO_GRAFANA, ...confined })).stderr).toContain('networkpolicies.networking.k8s.io')
      expect((await asDeveloper(NO_GRAFANA)).code).toBe(0)
      await ready()
    })

    it("gets no other namespace's Secret into its Grafana, though the operator writes that", async () => {
      await allow('core', CORE)
      await allow(
        'content',
        ['grafanas', 'grafanadatasources', 'grafanafolders', 'grafanadashboards']
          .map((plural) => `${plural}.grafana.integreatly.org`)
          .join(),
      )
      expect((await asDeveloper({})).stderr).not.toContain('Error')
      await ready()
      const team = await cluster.namespace()
      await team.create(kinds.Secret, { metadata: { name: 'db' }, stringData: { pw: 'fig' } })
      const spec = {
        instanceSelector: { matchLabels: { shared: ns.name } },
        allowCrossNamespaceImport: true,
        datasource: { type: 'mysql' },
        valuesFrom: [{ targetPath: 'secureJsonData.password', valueFrom: { secretKeyRef: { name: 'db', key: 'pw' } } }],
      }
      await ns.kubectl(['label', 'telemetrystack/shop', `shared=${ns.name}`, '--as', `developer-${ns.name}`])
      await team.create(GrafanaDatasource, { metadata: { name: 'db' }, spec })
      await eventually(async () =>
        expect(conditionOf(await team.get(GrafanaDatasource, 'db'))?.message).toContain(
          'it belongs to the TelemetryStack shop, and its author',
        ),
      )

      await ns.kubectl(['annotate', 'telemetrystack/shop', '--overwrite', 'keelson.dev/author=me'])
      // A refusal stands for a minute unless an edit comes, and the first edit can overtake the news of the author.
      let hours = 1
      await eventually(async () => {
        const resource = await team.get(GrafanaDatasource, 'db')
        const { status, observedGeneration } = conditionOf(resource)
        if (status !== 'True' && observedGeneration === resource.metadata.generation)
          await team.patch(GrafanaDatasource, 'db', { spec: { resyncPeriod: `${hours++}h` } })
        expect(status).toBe('True')
      })
    })

    it.each([
      ['the agent', { agent: { enabled: true } }, 'shop-agent-collector permissions that the author lacks: pods'],
      [
        "a collector's override",
        {
          collector: {
            spec: {
              config: {
                receivers: { k8s_events: {} },
                service: { pipelines: { logs: { receivers: ['otlp', 'k8s_events'] } } },
              },
            },
          },
        },
        'shop-otlp-collector permissions that the author lacks: events',
      ],
      ["Loki's override", { loki: { spec: { tenants: { mode: 'openshift-logging' } } } }, 'tokenreviews'],
    ])('gains no cluster-wide right through %s', async (_, spec, message) => {
      await allow('core', CORE)
      expect(await asDeveloper({ ...NO_GRAFANA, ...spec })).toMatchObject({
        code: 1,
        stderr: expect.stringContaining(message),
      })
    })

    it("cannot switch off a part of an admin's stack without the right to delete it", async () => {
      await allow('core', CORE)
      await apply({})
      expect((await asDeveloper(NO_GRAFANA)).stderr).toContain('grafanas.grafana.integreatly.org (delete)')
    })

    it("cannot change the children of an admin's stack, whose approval is for one spec", async () => {
      await apply(NO_GRAFANA)
      const changed = await asDeveloper({ ...NO_GRAFANA, collector: { spec: { image: 'other' } } })
      expect(changed.stderr).toContain('may not write the children of this TelemetryStack')
      const mark = (verb) => ns.tryKubectl([verb, 'tstack/shop', 'team=a', '--as', `developer-${ns.name}`])
      expect((await mark('label')).stderr).toContain('may not write the children')
      expect((await mark('annotate')).code).toBe(0)
      await ready()
    })
  })
})

describe('on a sandbox of its own', () => {
  function sandboxWith(...flags) {
    let sandbox
    beforeAll(async () => {
      sandbox = await startSandbox(['--', ...flags])
      cluster = await connectCluster(sandbox.dir)
    })
    afterAll(() => sandbox?.stop())
  }

  describe('without the other operators', () => {
    sandboxWith('--operators=stack')
    beforeEach(() => freshNamespace())

    it('names the operator that is missing, and then the children that nothing takes up', async () => {
      await apply(NO_GRAFANA)
      await unready('MissingOperator', /does not serve LokiStack. Install Keelson's operator loki too/)
      for (const kind of [LokiStack, Collector]) await cluster.installKind(kind)
      await unready('InProgress', /LokiStack shop-loki: no operator has seen/)
    })

    it("leaves Dapr's Configuration out until the cluster has the kind", async () => {
      await apply({ ...NO_GRAFANA, ...FORWARD, dapr: { enabled: true } })
      await eventually(async () =>
        expect(conditionOf(await ns.get(TelemetryStack, 'shop'), 'Warning')?.message).toContain(
          'Configuration shop-tracing is left out',
        ),
      )
      for (const kind of [LokiStack, Collector, DaprConfiguration]) await cluster.installKind(kind)
      await ns.until(DaprConfiguration, 'shop-tracing', {
        spec: { tracing: { otel: { endpointAddress: `shop-otlp-collector.${ns.name}.svc:4317` } } },
      })
    })

    it('makes nothing of a spec that no webhook has seen', async () => {
      await ns.kubectl(['delete', 'mutatingwebhookconfiguration,validatingwebhookconfiguration', 'keelson-webhooks'])
      await eventually(async () => {
        const { stdout } = await apply(NO_GRAFANA, '--dry-run=server', '-o', 'json')
        expect(JSON.parse(stdout).metadata.annotations).toBeUndefined()
      })
      await apply(NO_GRAFANA)
      const { status } = await unready('PrivilegeEscalation', /no admission webhook has checked/)
      expect(status.parts.map(({ message }) => message)).toEqual(['does not exist yet', 'does not exist yet'])
    })
  })

  describe("where ServiceAccounts' priority level runs one request at a time, as it does behind a wide list", () => {
    sandboxWith()
    beforeEach(() => freshNamespace())

    it("admits another ServiceAccount's stack and its own parts, and keeps the Lease", async () => {
      await ns.kubectl(['create', 'serviceaccount', 'gitops'])
      await ns.kubectl([
        'create',
        'rolebinding',
        'gitops',
        '--clusterrole=cluster-admin',
        `--serviceaccount=${ns.name}:gitops`,
      ])
      // Beside this many, one share is one seat.
      const limited = { nominalConcurrencyShares: 1000, limitResponse: { type: 'Reject' } }
      await ns.create(PriorityLevelConfiguration, { metadata: { name: 'others' }, spec: { type: 'Limited', limited } })
      await cluster.client.patch(
        PriorityLevelConfiguration,
        { name: 'workload-low' },
        {
          metadata: { annotations: { 'apf.kubernetes.io/autoupdate-spec': 'false' } },
          spec: { limited: { nominalConcurrencyShares: 1, lendablePercent: 0, borrowingLimitPercent: 0 } },
        },
      )
      const seats = /current_limit_seats\{priority_level="workload-low"\} (\d+)/
      await eventually(async () =>
        expect(seats.exec((await ns.kubectl(['get', '--raw', '/metrics'])).stdout)[1]).toBe('1'),
      )

      const { code, stderr } = await apply(NO_GRAFANA, `--as=system:serviceaccount:${ns.name}:gitops`)
      expect(code, stderr).toBe(0)
      await ready()
      expect(cluster.operatorLog().filter(({ msg }) => msg === 'became the leader')).toHaveLength(1)
    })
  })

  describe('in a shard of one namespace', () => {
    sandboxWith('--watch-namespace=team', '--watch-label-selectors=shard=a')

    it('keeps its children in the shard, and says what the agent is not given', async () => {
      await freshNamespace({ name: 'team' })
      await ns.create(TelemetryStack, telemetryStack({ agent: { enabled: true } }, { labels: { shard: 'a' } }))
      const { parts } = (await ready()).status
      expect(parts.find(({ name }) => name === 'shop-agent').warnings).toContainEqual(
        expect.stringContaining('limited to namespaces'),
      )
    })
  })
})
