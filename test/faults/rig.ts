import { readFileSync } from 'node:fs'
import https from 'node:https'
import { join } from 'node:path'
import { createSecureContext } from 'node:tls'
import { OPERATOR_ACCOUNT, OPERATOR_NAMESPACE } from '../../src/install/installation.ts'
import { collectionPath } from '../../src/kube/client.ts'
import { ServiceAccount, ServiceMonitor } from '../../src/kube/kinds.ts'
import { OPERATORS } from '../../src/operators/index.ts'
import { watchedHelm } from '../support/charts.ts'
import { connectCluster } from '../support/cluster.ts'
import { startSandbox } from '../support/sandbox.ts'

/**
 * What runs share: a sandbox with no operator. Without webhooks, a spec can change while a run's own operator is dead.
 *
 * @param isForOneRun spares that run its cleaning up
 */
export async function startRig({ isForOneRun = false } = {}) {
  const helm = await watchedHelm()
  const sandbox = await startSandbox(['--no-operator', '--', `--operators=${OPERATORS.map(({ name }) => name)}`])
  const processes = new Map([[sandbox.running.child, 'SIGTERM']])
  const abandon = () => processes.forEach((signal, child) => void child.kill(signal))
  process.on('exit', abandon)
  const cluster = await connectCluster(sandbox.dir)
  await cluster.installKind(ServiceMonitor)
  const { tls } = await cluster.connection.credentials()
  let runs = 0
  const rig = {
    cluster,
    helm,
    isForOneRun,
    sandboxPid: sandbox.running.child.pid,
    ingesters: readFileSync(join(sandbox.dir, 'loki-address'), 'utf8').trim(),
    grafanas: readFileSync(join(sandbox.dir, 'grafana-proxy'), 'utf8').trim(),
    /** It has no client certificate, so the server goes by the operator's own token. */
    agent: new https.Agent({ keepAlive: true, secureContext: createSecureContext({ ca: tls.ca }) }),
    /** With the signal that ends each, should we crash. */
    processes,
    nextName: () => `run-${String(++runs).padStart(4, '0')}`,

    /** For the operator's ServiceAccount. It is good for as long as `boundObjectRef` exists. */
    async issueToken(boundObjectRef) {
      const { status } = await cluster.client.transport.json({
        method: 'POST',
        path: `${collectionPath(ServiceAccount, OPERATOR_NAMESPACE)}/${OPERATOR_ACCOUNT}/token`,
        body: { spec: { expirationSeconds: 86_400, boundObjectRef } },
      })
      return status.token
    },

    async stop() {
      rig.agent.destroy()
      await cluster.client.close()
      await sandbox.stop()
      helm.remove()
      process.off('exit', abandon)
    },
  }
  rig.token = await rig.issueToken()
  return rig
}
