/** A fresh sandbox with one contender in it. All run under the same account, so the server treats them alike. */
import { readFileSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { controllersFor } from '../src/cli/flags.ts'
import { OPERATOR_ACCOUNT, OPERATOR_NAMESPACE } from '../src/install/installation.ts'
import { kindsDefinedBy } from '../src/kube/definitions.ts'
import { ClusterRoleBinding, make } from '../src/kube/kinds.ts'
import { OPERATORS } from '../src/operators/index.ts'
import { freePort, LOOPBACK } from '../src/sandbox/control-plane.ts'
import { ProcessGroup } from '../src/sandbox/processes.ts'
import { type Sandbox, type SandboxOptions, withSandbox } from '../src/sandbox/sandbox.ts'
import { Audit } from './audit.ts'
import type { Peer } from './peers.ts'
import { until } from './until.ts'

export const CONTROLLERS = controllersFor(OPERATORS)

const KEELSON = fileURLToPath(new URL('../dist/keelson.js', import.meta.url))

const EVERY_RIGHT = make(
  ClusterRoleBinding,
  { name: 'peers' },
  {
    roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'cluster-admin' },
    subjects: [{ kind: 'ServiceAccount', name: OPERATOR_ACCOUNT, namespace: OPERATOR_NAMESPACE }],
  },
)

export interface Rig extends Sandbox {
  audit: Audit
  /** The contender's processes at present. The floor has none of its own. */
  pids(): number[]
}

export interface KeelsonRig extends Rig {
  pid(): number
  /** The sum of a metric's series, or undefined while the operator does not answer. */
  metric(name: string): Promise<number | undefined>
}

export function withNoOperator<T>(use: (rig: Rig) => Promise<T>): Promise<T> {
  return withRig({ controllers: CONTROLLERS }, use)
}

/** As in a pod: every operator, with its webhooks, leader election and metrics. */
export async function withKeelson<T>(use: (rig: KeelsonRig) => Promise<T>, nodeFlags: string[] = []): Promise<T> {
  const metrics = `${LOOPBACK}:${await freePort()}`
  const operatorCommand = [process.execPath, ...nodeFlags, KEELSON, 'run', `--metrics-bind-address=${metrics}`]
  return withRig({ controllers: CONTROLLERS, operatorCommand }, (rig) => {
    const pid = (): number => Number(readFileSync(rig.dir.operatorPid, 'utf8'))
    return use({ ...rig, pid, pids: () => [pid()], metric: (name) => scrape(metrics, name) })
  })
}

export function withPeers<T>(peers: Peer[], use: (rig: Rig) => Promise<T>): Promise<T> {
  const alsoInstall = [EVERY_RIGHT, ...peers.flatMap(({ objects }) => objects)]
  return withRig({ controllers: [], alsoInstall }, async (rig) => {
    for (const kind of alsoInstall.flatMap(kindsDefinedBy))
      await until(`the CRD of ${kind.kind}`, async () => (await rig.admin.discover(kind)) !== undefined)
    const processes = new ProcessGroup()
    const KUBECONFIG = await rig.operatorKubeconfig()
    const pids: number[] = []
    const died = new Promise<never>((_, reject) => {
      processes.failed.addEventListener('abort', () => reject(processes.failed.reason))
    })
    try {
      for (const { name, command, env } of peers) {
        const [program = '', ...args] = command
        const logFile = rig.dir.internal(`${name}.log`)
        const onStart = (pid: number): void => void pids.push(pid)
        processes.start({ name, command: program, args, env: { ...env, KUBECONFIG }, logFile, onStart })
      }
      return await Promise.race([use({ ...rig, pids: () => pids }), died])
    } finally {
      await processes.stop()
    }
  })
}

function withRig<T>(options: Omit<SandboxOptions, 'progress' | 'signal'>, use: (rig: Rig) => Promise<T>): Promise<T> {
  return withSandbox(
    { ...options, dir: process.env.BENCH_DIR, progress() {}, signal: new AbortController().signal },
    (sandbox) => use({ ...sandbox, audit: new Audit(sandbox.dir.auditLog), pids: () => [] }),
  )
}

async function scrape(address: string, name: string): Promise<number | undefined> {
  const text = await fetch(`http://${address}/metrics`).then(
    (response) => response.text(),
    () => undefined,
  )
  return text
    ?.split('\n')
    .filter((line) => line.startsWith(`${name}{`) || line.startsWith(`${name} `))
    .reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0)
}
