import { setMaxListeners } from 'node:events'
import { readFile } from 'node:fs/promises'
import { Client } from '../kube/client.ts'
import { messageOf } from '../kube/errors.ts'
import { kubeconfigConnection } from '../kube/kubeconfig.ts'
import { toJson } from '../kube/large-integers.ts'
import type { KubeObject } from '../kube/objects.ts'
import type { Controller } from '../runtime/controller/controller.ts'
import { type ControlPlane, type SandboxContext, startApiServer, startControllers } from './control-plane.ts'
import { SandboxDirectory } from './directory.ts'
import { GrafanaInstances } from './grafana/cluster/instances.ts'
import { serveGrafanas } from './grafana/cluster/server.ts'
import type { Listener } from './listener.ts'
import { serveIngesters } from './loki/server.ts'
import { SimulatedNodes, ZONES } from './nodes.ts'
import {
  install,
  OPERATOR_PROCESS,
  type OperatorSetup,
  spawnOperator,
  startOperator,
  writeOperatorKubeconfig,
} from './operator.ts'
import { ProcessGroup } from './processes.ts'
import { findPrograms, type ProgramOptions, pathWithTools, provideTool, type Tool } from './programs.ts'

export interface SandboxOptions {
  /** Default: a temporary folder. */
  dir?: string
  /** Their CRDs and RBAC are installed. */
  controllers: Controller[]
  /** Created with those, before the controller manager first looks for kinds. */
  alsoInstall?: KubeObject[]
  /** The program and arguments that run those controllers. Without it, the sandbox has no operator and no webhooks. */
  operatorCommand?: string[]
  /** In place of that, starts them in this process. */
  launchOperator?(setup: OperatorSetup): Promise<void>
  /** What that operator runs. */
  tools?: Tool[]
  progress(message: string): void
  /** Cancels the start. */
  signal: AbortSignal
}

export interface Sandbox {
  dir: SandboxDirectory
  admin: Client
  /** The program's path. */
  kubectl: string
  /** Applies objects with kubectl, so that the user's own later `kubectl apply` carries on from there. */
  apply(objects: KubeObject[]): Promise<void>
  /** Writes a kubeconfig for the operator's ServiceAccount, whose requests the audit log records, and gives its path. */
  operatorKubeconfig(): Promise<string>
  /** Writes the admin's kubeconfig, which tells whoever waits for it that all is ready. */
  publishKubeconfig(): Promise<void>
}

/** A port that was free when we chose it may be taken by the time its program binds it. */
const PORT_ATTEMPTS = 3

/** Starts a local cluster, lends it to `use`, and leaves no process behind however that ends. */
export async function withSandbox<T>(options: SandboxOptions, use: (sandbox: Sandbox) => Promise<T>): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    const dir = await SandboxDirectory.claim(options.dir)
    const processes = new ProcessGroup()
    const cleanups: (() => Promise<void>)[] = []
    let stage: 'starting' | 'started' = 'starting'
    let logsMatter = false
    try {
      const sandbox = await start(options, dir, processes, cleanups)
      stage = 'started'
      return await use(sandbox)
    } catch (error) {
      const lostPort = stage === 'starting' && /address already in use/.test(messageOf(error))
      if (lostPort && attempt < PORT_ATTEMPTS) continue
      logsMatter = processes.failed.aborted
      throw error
    } finally {
      await Promise.all([...cleanups.map((cleanup) => cleanup()), processes.stop(OPERATOR_PROCESS)])
      await dir.release({ failed: logsMatter })
    }
  }
}

async function start(
  options: SandboxOptions,
  dir: SandboxDirectory,
  processes: ProcessGroup,
  cleanups: (() => Promise<void>)[],
): Promise<Sandbox> {
  const { controllers, operatorCommand, progress } = options
  const signal = AbortSignal.any([options.signal, processes.failed])
  setMaxListeners(0, signal)
  const search = { env: process.env, processes, progress, signal }
  const programs = await findPrograms(search)
  const env = operatorCommand && options.tools ? await withToolsIfPossible(options.tools, search) : process.env
  const context: SandboxContext = { dir, programs, processes, signal }

  progress('Starting etcd and kube-apiserver')
  const controlPlane = await startApiServer(context)
  const nodes = new SimulatedNodes(new Client(await kubeconfigConnection([controlPlane.adminKubeconfig])), progress)
  cleanups.push(
    () => nodes.stop(),
    () => controlPlane.admin.close(),
  )
  const grafanas = await serveGrafanas(new GrafanaInstances(controlPlane.admin, nodes.caches))
  cleanups.push(() => grafanas.stop())
  dir.write(dir.grafanaProxy, `http://${grafanas.address}\n`)
  const ingesters = await serveIngesters(controlPlane.admin, nodes.caches)
  cleanups.push(() => ingesters.stop())
  dir.write(dir.lokiAddress, `${ingesters.address}\n`)
  progress(`Adding ${ZONES.length} simulated nodes: pods turn ready, but no container runs`)
  await nodes.start(signal)
  progress('Installing the CRDs and RBAC')
  await install(context, controlPlane, controllers, options.alsoInstall)
  const command = operatorCommand && [
    ...operatorCommand,
    ...redirect(options, 'Grafana', '--grafana-connect-to', grafanas),
    ...redirect(options, 'LokiStack', '--loki-connect-to', ingesters),
  ]
  const launch = command
    ? (setup: OperatorSetup) => spawnOperator(context, command, env, setup)
    : options.launchOperator
  progress(`Starting kube-controller-manager, kube-scheduler${launch ? ' and the operator' : ''}`)
  await Promise.all([
    startControllers(context, controlPlane),
    launch && startOperator(context, controlPlane, controllers, launch),
  ])
  signal.throwIfAborted()
  processes.keepAlive((name) => progress(`Restarting ${name}, which exited`))
  return lend(context, controlPlane)
}

/** Sends the operator of a kind to the simulated programs, unless the user has sent it elsewhere. */
function redirect(
  { controllers, operatorCommand = [] }: SandboxOptions,
  kind: string,
  flag: string,
  { address }: Listener,
): string[] {
  const isOn = controllers.some((controller) => controller.for.kind === kind)
  return isOn && !operatorCommand.some((word) => word.startsWith(flag)) ? [`${flag}=${address}`] : []
}

/** Without a tool, only what needs it fails, and says why. */
async function withToolsIfPossible(tools: Tool[], options: ProgramOptions): Promise<NodeJS.ProcessEnv> {
  for (const tool of tools) {
    await provideTool(tool, options).catch((error: unknown) => {
      options.signal.throwIfAborted()
      options.progress(`Going on without ${tool}, which only some resources need: ${messageOf(error)}`)
    })
  }
  return { ...options.env, PATH: pathWithTools(options.env) }
}

function lend(context: SandboxContext, controlPlane: ControlPlane): Sandbox {
  const { dir, programs, processes, signal } = context
  const { admin, adminKubeconfig } = controlPlane
  return {
    dir,
    admin,
    kubectl: programs.kubectl,
    apply(items) {
      const args = [
        `--kubeconfig=${adminKubeconfig}`,
        `--cache-dir=${dir.internal('kubectl-cache')}`,
        'apply',
        '--filename=-',
      ]
      // An empty environment keeps the user's kubectl preferences out.
      return processes.run(programs.kubectl, args, {
        env: {},
        input: toJson({ apiVersion: 'v1', kind: 'List', items }),
        signal,
      })
    },
    operatorKubeconfig: () => writeOperatorKubeconfig(context, controlPlane),
    async publishKubeconfig() {
      dir.write(dir.kubeconfig, await readFile(adminKubeconfig, 'utf8'))
    },
  }
}
