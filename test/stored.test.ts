/** What one cluster has stored opens whole in another: after an upgrade from each release, and after a restore. */
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import getPort from 'get-port'
import { expect, it, onTestFinished } from 'vitest'
import { sameJson, withoutNulls } from '../src/kube/json.ts'
import { ClusterRole, ConfigMap, Deployment, Secret } from '../src/kube/kinds.ts'
import { isWorkload } from '../src/kube/workloads.ts'
import { LokiStack } from '../src/operators/loki/api/lokistack.ts'
import { connectCluster, eventually } from './support/cluster.ts'
import { simulatedGrafana } from './support/grafana.ts'
import { ROOT } from './support/process.ts'
import { startReplica } from './support/replicas.ts'
import { startSandbox } from './support/sandbox.ts'
import { idOf, RESOURCE_KINDS, replay, restore, storedIn } from './support/stored.ts'

const RELEASES = join(ROOT, 'test/releases')

/** Resolves once `fill` has put the objects into an empty cluster, and a new Keelson has made every resource ready. */
async function openedIn(fill, objects) {
  const sandbox = await startSandbox(['--no-operator'])
  onTestFinished(() => sandbox.stop())
  const cluster = await connectCluster(sandbox.dir)
  const ns = await cluster.namespace({ name: 'shop' })
  await fill(cluster, objects)
  const addressIn = (file) => readFileSync(join(cluster.dir, file), 'utf8').trim().replace('http://', '')
  await startReplica(cluster, 'keelson-system', [
    '--operators=loki,opentelemetry,grafana,stack',
    `--webhook-bind-address=127.0.0.1:${await getPort({ host: '127.0.0.1' })}`,
    `--loki-connect-to=${addressIn('loki-address')}`,
    `--grafana-connect-to=${addressIn('grafana-proxy')}`,
  ])
  return { cluster, ns }
}

async function untilReady(ns, isNew = () => true) {
  await eventually(
    async () => {
      const resources = (await Promise.all(RESOURCE_KINDS.map((kind) => ns.list(kind)))).flat()
      const troubles = resources.flatMap((one) => {
        const { conditions = [], observedGeneration } = one.status
        const ready = conditions.find(({ type }) => type === 'Ready')
        const isWaiting = conditions.some(({ reason }) => reason.startsWith('Upgrade'))
        return ready?.status === 'True' && observedGeneration === one.metadata.generation && !isWaiting
          ? []
          : [`${idOf(one)}: ${ready?.message}`]
      })
      expect(troubles).toEqual([])
      expect(await isNew()).toBeTruthy()
    },
    { timeoutMs: 150_000 },
  )
}

async function expectWhole(before, { cluster, ns }) {
  const after = new Map((await storedIn(cluster, 'shop')).map((object) => [idOf(object), object]))
  const secrets = before.filter(({ kind }) => kind === Secret.kind)
  expect(secrets.map((one) => [idOf(one), after.get(idOf(one))?.data])).toEqual(
    secrets.map((one) => [idOf(one), one.data]),
  )
  const { status } = await ns.get(LokiStack, 'logs')
  expect(status.storage.schemas.map(({ effectiveDate }) => effectiveDate)).toEqual(['2023-01-01', '2024-05-01'])
  const roles = before.filter(({ kind }) => kind === ClusterRole.kind)
  expect(roles).not.toEqual([])
  for (const role of roles) expect(after.get(idOf(role))?.rules).toEqual(role.rules)
  const grafana = await simulatedGrafana(cluster, ns)
  await eventually(async () =>
    expect(await grafana.get('/api/dashboards/uid/sales')).toMatchObject({ dashboard: { title: 'Sales' } }),
  )
  // Before 1.34, Kubernetes gives a template a creationTimestamp of null.
  const podsOf = ({ spec }) => withoutNulls(spec.template)
  const restarted = before.filter(isWorkload).filter((one) => !sameJson(podsOf(after.get(idOf(one))), podsOf(one)))
  return restarted.map(({ metadata }) => metadata.name)
}

it.each(readdirSync(RELEASES).filter((file) => file.startsWith('format-')))(
  'upgrades %s, and restarts only what the changelog names',
  async (file) => {
    const stored = JSON.parse(readFileSync(join(RELEASES, file), 'utf8'))
    const opened = await openedIn(replay, stored)
    await untilReady(opened.ns, () => opened.ns.get(ConfigMap, 'all-loki-ca-bundle'))
    // A TelemetryStack's Loki is closed, and its collector replaced.
    expect((await expectWhole(stored, opened)).filter((name) => !/^all-(loki|otlp)/.test(name))).toEqual([])
  },
  300_000,
)

it('restores a backup with the same passwords, certificates, schema history and approved grants', async () => {
  const source = await connectCluster()
  const ns = await source.namespace({ name: 'shop' })
  onTestFinished(() => ns.kubectl(['delete', 'namespace', 'shop', '--wait=false']))
  await ns.kubectl(['apply', '-f', join(RELEASES, 'resources.yaml')])
  await untilReady(ns, () => ns.get(Deployment, 'all-otlp-collector'))
  const backup = await storedIn(source, 'shop')
  expect(backup.filter(({ data }) => data?.['tls.key']).length).toBeGreaterThan(5)

  const opened = await openedIn(restore, backup)
  await untilReady(opened.ns)
  // A restored Secret has a new UID, which counts as a change for the pods that read it at their start.
  expect(await expectWhole(backup, opened)).toEqual(['all-otlp-collector'])
  await opened.ns.patch(LokiStack, 'logs', {
    spec: { storage: { schemas: [{ version: 'v13', effectiveDate: '2024-05-01' }] } },
  })
  await opened.ns.settled(LokiStack, 'logs', 'False')
  expect((await opened.ns.get(ConfigMap, 'logs-config')).data['config.yaml']).toContain('2023-01-01')
}, 400_000)
