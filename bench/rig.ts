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
import { type Peer, type Program, withPodWebhook } from './peers.ts'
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

export interface KeelsonProcess {
  pid(): number
  logFile: string
  /** The sum of a metric's series, or undefined while the operator does not answer. */
  metric(name: string): Promise<number | undefined>
}

export interface KeelsonRig extends Rig, KeelsonProcess {}

export function withNoOperator<T>(use: (rig: Rig) => Promise<T>): Promise<T> {
  return withRig({ controllers: CONTROLLERS }, use)
}

/** As in a pod: every operator, with its webhooks, leader election and metrics. */
export async function withKeelson<T>(use: (rig: KeelsonRig) => Promise<T>, nodeFlags: string[] = []): Promise<T> {
  const { command, metric } = await keelsonCommand(nodeFlags)
  return withRig({ controllers: CONTROLLERS, operatorCommand: command }, (rig) => {
    const pid = (): number => Number(readFileSync(rig.dir.operatorPid, 'utf8'))
    return use({ ...rig, pid, pids: () => [pid()], logFile: rig.dir.operatorLog, metric })
  })
}

/** The same in a cluster with no webhooks, which is the work that the peers do. */
export function withKeelsonAlone<T>(use: (rig: Rig) => Promise<T>): Promise<T> {
  return withNoOperator((rig) =>
    withReplica(rig, '0', ({ pid }, died) => Promise.race([use({ ...rig, pids: () => [pid()] }), died])),
  )
}

/** Runs a Keelson that the sandbox does not look after. */
export async function withReplica<T>(
  rig: Rig,
  webhookAddress: string,
  use: (replica: KeelsonProcess, died: Promise<never>) => Promise<T>,
): Promise<T> {
  const { command, metric } = await keelsonCommand()
  const loki = readFileSync(rig.dir.lokiAddress, 'utf8').trim()
  command.push(`--webhook-bind-address=${webhookAddress}`, `--loki-connect-to=${loki}`)
  return withPrograms(rig, [{ name: 'replica', command, env: {} }], ([pid = 0], died) =>
    use({ pid: () => pid, logFile: rig.dir.internal('replica.log'), metric }, died),
  )
}

export function withPeers<T>(peers: Peer[], use: (rig: Rig) => Promise<T>): Promise<T> {
  const alsoInstall = [EVERY_RIGHT, ...peers.flatMap(({ objects }) => objects)]
  return withRig({ controllers: [], alsoInstall }, async (rig) => {
    for (const kind of alsoInstall.flatMap(kindsDefinedBy))
      await until(`the CRD of ${kind.kind}`, async () => (await rig.admin.discover(kind)) !== undefined)
    const programs = await Promise.all(peers.map((peer) => withPodWebhook(peer, rig)))
    return withPrograms(rig, programs, (pids, died) => Promise.race([use({ ...rig, pids: () => pids }), died]))
  })
}

async function keelsonCommand(
  nodeFlags: string[] = [],
): Promise<{ command: string[] } & Pick<KeelsonProcess, 'metric'>> {
  const address = `${LOOPBACK}:${await freePort()}`
  return {
    command: [process.execPath, ...nodeFlags, KEELSON, 'run', `--metrics-bind-address=${address}`],
    metric: (name) => scrape(address, name),
  }
}

/** @param use is given their process ids, and a promise that rejects when one of them exits */
async function withPrograms<T>(
  rig: Rig,
  programs: Program[],
  use: (pids: number[], died: Promise<never>) => Promise<T>,
): Promise<T> {
  const processes = new ProcessGroup()
  const KUBECONFIG = await rig.operatorKubeconfig()
  const pids: number[] = []
  const died = new Promise<never>((_, reject) => {
    processes.failed.addEventListener('abort', () => reject(processes.failed.reason))
  })
  // A scenario may stop a program on purpose.
  died.catch(() => {})
  try {
    for (const { name, command, env } of programs) {
      const [program = '', ...args] = command
      const logFile = rig.dir.internal(`${name}.log`)
      const onStart = (pid: number): void => void pids.push(pid)
      processes.start({ name, command: program, args, env: { ...env, KUBECONFIG }, logFile, onStart })
    }
    return await use(pids, died)
  } finally {
    await processes.stop()
  }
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
