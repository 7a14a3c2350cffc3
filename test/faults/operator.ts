import { writeFileSync } from 'node:fs'
import http from 'node:http'
import https from 'node:https'
import { join } from 'node:path'
import { launchKeelson } from '../support/process.ts'
import { openWire } from './wire.ts'

/** Starts `keelson run` for one run, behind wires of its own, so that each request is known to be this process's. */
export async function startOperator(run, identity) {
  const { rig, scenario, name } = run
  const toCluster = {
    name: 'cluster',
    send: ({ url, method, headers: { host: _, ...headers } }) =>
      https.request(new URL(url, rig.cluster.connection.server), {
        method,
        // Helm sends no credentials over plain HTTP.
        headers: { authorization: `Bearer ${rig.token}`, ...headers },
        agent: rig.agent,
      }),
  }
  const toGrafana = {
    name: 'grafana',
    send: ({ url, method, headers }) => http.request(rig.grafanas, { path: url, method, headers }),
  }
  const operator = { identity }
  const [cluster, grafana] = await Promise.all(
    [toCluster, toGrafana].map((upstream) =>
      openWire(upstream, (exchange) => run.handle(Object.assign(exchange, { operator }))),
    ),
  )
  const kubeconfig = join(run.dir, `kubeconfig-${identity}`)
  writeFileSync(
    kubeconfig,
    JSON.stringify({
      'current-context': name,
      clusters: [{ name, cluster: { server: `http://${cluster.address}` } }],
      users: [{ name, user: { tokenFile: run.tokenFile } }],
      contexts: [{ name, context: { cluster: name, user: name, namespace: name } }],
    }),
  )
  const running = launchKeelson(
    [
      'run',
      `--kubeconfig=${kubeconfig}`,
      `--operators=${scenario.operators}`,
      scenario.clusterWide ? `--watch-label-selectors=run=${name}` : `--watch-namespace=${[name, ...run.neighbours]}`,
      `--leader-elect-identity=${identity}`,
      `--grafana-connect-to=${grafana.address}`,
      `--loki-connect-to=${rig.ingesters}`,
      '--webhook-bind-address=0',
      ...run.flags,
    ],
    // In a group of its own, so that a kill takes Helm with it, as the end of a container does.
    { detached: true, env: { ...rig.helm.env, TMPDIR: run.dir, ...run.env } },
  )
  rig.processes.set(running.child, 'SIGKILL')
  running.child.on('exit', () => rig.processes.delete(running.child))
  running.ended.then(({ code }) => {
    if (!operator.isKilled) run.complain(`the operator exited with ${code ?? running.child.signalCode}`)
    cluster.close()
    grafana.close()
  })
  return Object.assign(operator, {
    running,
    hasSaid: (message) => running.stderr.includes(`"msg":"${message}"`),
    async kill() {
      operator.isKilled = true
      if (rig.processes.has(running.child)) process.kill(-running.child.pid, 'SIGKILL')
      await running.ended
    },
  })
}
