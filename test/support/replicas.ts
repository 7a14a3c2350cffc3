import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished } from 'vitest'
import { toYaml } from '../../src/kube/yaml.ts'
import { eventually, jsonLines } from './cluster.ts'
import { launchKeelson } from './process.ts'
import { faultProxy } from './proxy.ts'

/**
 * Runs `keelson run` until the test ends, behind a proxy of its own. `writes` has the time of each that it sent, Leases
 * and Events aside, and while `refuses(url)` is true a request gets no answer.
 */
export async function startReplica(cluster, home, flags = []) {
  const proxy = await faultProxy(cluster.connection)
  await proxy.open()
  const kubeconfig = join(cluster.dir, `replica-${new URL(proxy.url).port}`)
  const name = 'replica'
  const contexts = [{ name, context: { cluster: name, namespace: home } }]
  const clusters = [{ name, cluster: { server: proxy.url } }]
  writeFileSync(kubeconfig, toYaml({ apiVersion: 'v1', kind: 'Config', 'current-context': name, clusters, contexts }))
  const running = launchKeelson([
    'run',
    `--kubeconfig=${kubeconfig}`,
    '--operators=opentelemetry',
    '--webhook-bind-address=0',
    ...flags,
  ])
  const replica = {
    running,
    requests: proxy.requests,
    writes: [],
    refuses: undefined,
    said: (message) => jsonLines(running.stderr).filter(({ msg }) => msg.includes(message)),
    untilSaid: (message, times = 1) =>
      eventually(() => expect(replica.said(message).length, running.stderr).toBeGreaterThanOrEqual(times)),
    async stop() {
      running.child.kill('SIGCONT')
      running.child.kill('SIGTERM')
      return (await running.ended).code
    },
  }
  proxy.intercept = (url, _, { method }) => {
    if (method !== 'GET' && !/\/(leases|events)/.test(url.pathname))
      replica.writes.push({ at: performance.now(), path: url.pathname })
    return replica.refuses?.(url)
  }
  onTestFinished(async () => {
    running.child.kill('SIGKILL')
    await running.ended
    await proxy.close()
  })
  return replica
}
