// An operator with encryption and monitoring on and Loki's webhooks off needs a sandbox of its own, as does a test
// that changes the nodes.
import { X509Certificate } from 'node:crypto'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, beforeEach, expect, it } from 'vitest'
import { DAY_MS } from '../src/kube/duration.ts'
import * as kinds from '../src/kube/kinds.ts'
import { ConfigMap, Secret } from '../src/kube/kinds.ts'
import { decodeData } from '../src/kube/secrets.ts'
import { toYaml } from '../src/kube/yaml.ts'
import { LokiStack } from '../src/operators/loki/api/lokistack.ts'
import { AlertingRule } from '../src/operators/loki/api/rules.ts'
import { conditionOf, connectCluster, eventually } from './support/cluster.ts'
import { temporaryDir } from './support/process.ts'
import { startSandbox } from './support/sandbox.ts'
import {
  alert,
  bucket,
  readyStack,
  rolledSince,
  STATIC_TENANTS,
  stack,
  templates,
  untilActive,
  untilListed,
  V13,
} from './support/stacks.ts'

const featureGates = {
  lokiStackGateway: true,
  httpEncryption: true,
  grpcEncryption: true,
  builtInCertManagement: { enabled: true },
  serviceMonitors: true,
  serviceMonitorTlsEndpoints: true,
  lokiStackAlerts: true,
  restrictedPodSecurityStandard: true,
}

const RESTART_BY = 'keelson.dev/restart-by'

const files = temporaryDir()
let sandbox, cluster, ns

beforeAll(async () => {
  const config = join(files.path, 'gates.yaml')
  writeFileSync(config, toYaml({ featureGates }))
  sandbox = await startSandbox(['--', '--operators=loki', '--log-level=debug', '--config', config])
  cluster = await connectCluster(sandbox.dir)
  for (const kind of [kinds.ServiceMonitor, kinds.PrometheusRule]) await cluster.installKind(kind)
})
beforeEach(async () => {
  ns = await cluster.namespace({ labels: { 'pod-security.kubernetes.io/enforce': 'restricted' } })
})
afterAll(async () => {
  await sandbox?.stop()
  files.remove()
})

const certificateIn = async (name) => new X509Certificate(decodeData((await ns.get(Secret, name)).data)['tls.crt'])

it('runs a stack with everything on in a restricted namespace, and writes nothing after a restart', async () => {
  await ns.create(Secret, { metadata: { name: 'oidc' }, stringData: { clientID: 'loki' } })
  await ns.create(Secret, { metadata: { name: 'logs-gateway-http' }, stringData: { 'tls.crt': 'c', 'tls.key': 'k' } })
  await ns.create(AlertingRule, alert('jams'))
  await readyStack(ns, {
    size: '1x.extra-small',
    tenants: STATIC_TENANTS,
    rules: { enabled: true, selector: {} },
    replication: { factor: 2, zones: [{ topologyKey: 'topology.kubernetes.io/zone' }] },
    networkPolicies: { ruleSet: 'RestrictIngressEgress' },
    template: { patternIngester: { replicas: 1 } },
  })
  await ns.until(kinds.PrometheusRule, 'logs-prometheus-rule')
  await ns.until(kinds.ServiceMonitor, 'logs-ingester-monitor')
  await ns.until(kinds.Ingress, 'logs')
  await ns.settled(AlertingRule, 'jams')
  // A simulated pod is ready without waiting for its zone, so the stack can be ready with work left to do.
  await eventually(async () => {
    for (const { metadata } of await ns.list(kinds.Pod, { labelSelector: 'loki.grafana.com/zone-aware' }))
      expect(metadata.annotations).toHaveProperty(['loki.grafana.com/availability-zone'])
    expect(conditionOf({ status: await untilListed(ns) }, 'Warning')?.status).not.toBe('True')
  })

  const from = cluster.operatorLog().length
  const restart = await cluster.killOperator()
  await eventually(() => {
    const finished = cluster
      .operatorLog()
      .slice(from)
      .filter(({ msg, namespace }) => msg === 'reconcile finished' && namespace === ns.name)
    expect(finished.map(({ name }) => name)).toEqual(expect.arrayContaining(['logs', 'jams']))
  })
  expect(cluster.writes(restart).filter(({ objectRef }) => objectRef.namespace === ns.name)).toEqual([])
  expect(cluster.audit().filter(({ responseStatus }) => responseStatus.code === 403)).toEqual([])
})

it('issues a lost certificate anew from the same CA, and rolls only the pods that hold it', async () => {
  await readyStack(ns)
  const [before, authority] = [await templates(ns), await certificateIn('logs-signing-ca')]
  await ns.delete(Secret, 'logs-querier-grpc')
  await eventually(async () => expect(await rolledSince(ns, before)).toEqual(['logs-querier']))
  const leaf = await certificateIn('logs-querier-grpc')
  expect(leaf.verify(authority.publicKey)).toBe(true)
  expect(leaf.checkHost(`logs-querier-grpc.${ns.name}.svc.cluster.local`)).toBeDefined()
})

it('looks after the certificates of a degraded stack, and leaves its workloads alone', async () => {
  await readyStack(ns)
  const before = await templates(ns)
  await ns.delete(Secret, 'bucket')
  await untilActive(ns, 'Degraded', 'MissingObjectStorageSecret')
  await ns.delete(Secret, 'logs-querier-grpc')
  await ns.until(Secret, 'logs-querier-grpc')
  expect(await rolledSince(ns, before)).toEqual([])
})

it('renews the certificates of a refused spec, and restarts pods only when theirs end (L18)', async () => {
  await readyStack(ns)
  const [before, old] = [await templates(ns), await certificateIn('logs-querier-grpc')]
  await ns.patch(LokiStack, 'logs', { spec: { storage: { schemas: [{ ...V13, version: 'v12' }] } } })
  await untilActive(ns, 'Degraded', 'InvalidObjectStorageSchema')
  const annotate = (name, annotations) => ns.patch(Secret, name, { metadata: { annotations } })
  const issued = { 'loki.grafana.com/certificate-not-before': new Date(Date.now() - 73 * DAY_MS).toISOString() }
  for (const name of ['logs-signing-ca', 'logs-querier-grpc']) await annotate(name, issued)
  await eventually(async () => expect((await certificateIn('logs-querier-grpc')).fingerprint).not.toBe(old.fingerprint))
  const leaf = await certificateIn('logs-querier-grpc')
  expect(leaf.verify((await certificateIn('logs-signing-ca')).publicKey)).toBe(true)

  const restartBy = Date.parse((await ns.get(Secret, 'logs-querier-grpc')).metadata.annotations[RESTART_BY])
  expect(Math.round((Date.parse(old.validTo) - restartBy) / DAY_MS)).toBe(9)
  expect(await rolledSince(ns, before)).toEqual([])
  await annotate('logs-querier-grpc', { [RESTART_BY]: new Date(Date.now() - 2000).toISOString() })
  await eventually(async () => expect(await rolledSince(ns, before)).toEqual(['logs-querier']))

  await ns.patch(LokiStack, 'logs', { spec: { storage: { schemas: [V13] } } })
  await untilActive(ns, 'Ready', 'ReadyComponents')
  expect((await certificateIn('logs-querier-grpc')).fingerprint).toBe(leaf.fingerprint)
})

it('keeps trusting the old CA when there is a new one', async () => {
  await readyStack(ns)
  const [old, leaf] = [await certificateIn('logs-signing-ca'), await certificateIn('logs-ingester-grpc')]
  await ns.delete(Secret, 'logs-signing-ca')
  await eventually(async () => {
    const bundle = (await ns.get(ConfigMap, 'logs-ca-bundle')).data['service-ca.crt']
    expect(bundle).toBe(`${await certificateIn('logs-signing-ca')}${old}`)
  })
  expect((await certificateIn('logs-ingester-grpc')).fingerprint).toBe(leaf.fingerprint)
})

it('lets no retroactive schema reach the config when there is no webhook', async () => {
  await readyStack(ns)
  const [before, { data }] = [await templates(ns), await ns.get(ConfigMap, 'logs-config')]
  await ns.patch(LokiStack, 'logs', { spec: { storage: { schemas: [{ ...V13, version: 'v12' }] } } })
  const { status } = await untilActive(ns, 'Degraded', 'InvalidObjectStorageSchema', 'spec.storage.schemas')
  expect(status.storage.schemas).toEqual([V13])
  await ns.patch(LokiStack, 'logs', { spec: { storage: { schemas: [V13] } } })
  await untilActive(ns, 'Ready', 'ReadyComponents')
  expect(await rolledSince(ns, before)).toEqual([])
  expect((await ns.get(ConfigMap, 'logs-config')).data).toEqual(data)
})

it('leaves out a broken rule that no webhook stopped, and keeps the others', async () => {
  await ns.create(AlertingRule, alert('broken', 'sum(rate('))
  await ns.create(AlertingRule, alert('jams'))
  await readyStack(ns, { rules: { enabled: true, selector: {} } })
  await ns.notReady(AlertingRule, 'broken', 'rules[0].expr')
  await ns.settled(AlertingRule, 'jams')
  expect(Object.keys((await ns.get(ConfigMap, 'logs-rules-0')).data)).toEqual([expect.stringContaining('-jams-')])
})

it('says when no node has the zone label, or a value for it', async () => {
  const key = `example.test/${ns.name}`
  const label = (node, value) => ns.kubectl(['label', 'node', node, `${key}=${value}`])
  await ns.create(Secret, bucket())
  await ns.create(LokiStack, stack({ replication: { factor: 1, zones: [{ topologyKey: key }] } }))
  await untilActive(ns, 'Degraded', 'ReasonZoneAwareNodesMissing', key)
  await ns.kubectl(['create', '-f', '-'], {
    apiVersion: 'v1',
    kind: 'Node',
    metadata: { name: ns.name, labels: { [key]: '' } },
    spec: { unschedulable: true, taints: [{ key, effect: 'NoSchedule' }] },
  })
  await untilActive(ns, 'Degraded', 'ReasonZoneAwareEmptyLabel', ns.name)
  await label('node-b', 'rack-1')
  await untilActive(ns, 'Ready', 'ReadyComponents')
  await ns.kubectl(['delete', 'node', ns.name])
})

it('takes an ingester away over mutual TLS, though Keelson is killed in between', async () => {
  await readyStack(ns, { template: { ingester: { replicas: 2 } } })
  await ns.patch(LokiStack, 'logs', { spec: { template: { ingester: { replicas: 1 } } } })
  const leaving = { metadata: { annotations: { 'loki.keelson.dev/leaving': 'flush' } } }
  await ns.until(kinds.Pod, 'logs-ingester-1', leaving)
  await cluster.killOperator()
  await ns.until(kinds.ConfigMap, 'logs-ingester-leaving', { data: { result: 'done' } })
  await cluster.killOperator()
  expect((await untilListed(ns)).components.ingester).toEqual({ Ready: ['logs-ingester-0'] })
})
