import { setMaxListeners } from 'node:events'
import { type Command, Option } from 'commander'
import { formatHealth } from '../inspect/status/format.ts'
import type { CrashLogs } from '../inspect/status/logs.ts'
import { crashLogs } from '../inspect/status/logs.ts'
import type { StatusNode } from '../inspect/status/node.ts'
import { stoppedOperators } from '../inspect/status/operators.ts'
import { assessor, topmost } from '../inspect/status/tree.ts'
import { snapshotView, type View, watchingView } from '../inspect/status/view.ts'
import { unreachableWebhooks } from '../inspect/status/webhooks.ts'
import { pause } from '../kube/backoff.ts'
import type { Client } from '../kube/client.ts'
import type { ConnectOptions } from '../kube/connect.ts'
import { hasCode } from '../kube/errors.ts'
import type { KubeObject } from '../kube/objects.ts'
import { Caches } from '../runtime/cache/caches.ts'
import { type Controller, ofOwnKinds } from '../runtime/controller/controller.ts'
import { createLogger } from '../runtime/log.ts'
import { addConnectionFlags, withClient } from './cluster.ts'
import { controllerNamed, controllersFor } from './flags.ts'
import { ANSWER_IS_NO, print, tell } from './output.ts'
import type { Program } from './program.ts'

interface StatusFlags extends ConnectOptions {
  namespace?: string
  allNamespaces?: boolean
  watch?: boolean
  expand?: boolean
  output: 'tree' | 'json'
}

/** What has been asked for. */
interface Target {
  program: Program
  controllers: Controller[]
  /** As it was typed, such as `otelcol/edge`. */
  text?: string
  chosen: Controller[]
  namespace?: string
  name?: string
  logs: CrashLogs
  webhooks(resources: KubeObject[]): Promise<StatusNode[]>
}

interface Report {
  ready: boolean
  /** The installations that these resources depend on, and that have stopped or cannot be reached. */
  operators: StatusNode[]
  resources: StatusNode[]
  /** The kinds that the user may not list. */
  hidden: string[]
}

const GATHER_MS = 200
/** A Lease runs out without any event. */
const RECHECK_MS = 2000
const WEBHOOK_RECHECK_MS = 30_000

export function addStatusCommand(root: Command, program: Program): void {
  const command = root
    .command('status')
    .description('show each resource down to the cause of its trouble; exits with 1 unless all are ready')
    .argument('[kind/name]', 'one kind, or one resource, by the names that kubectl takes')
    .option('-n, --namespace <name>', "default: the context's")
    .option('-A, --all-namespaces', 'look in every namespace')
    .option('-w, --watch', 'show it again whenever it changes, until Ctrl-C')
    .option('--expand', 'show every workload and pod, healthy ones too')
    .addOption(
      new Option('-o, --output <format>', 'for people or for programs').choices(['tree', 'json']).default('tree'),
    )
    .action((text: string | undefined, flags: StatusFlags) => status(program, text, flags))
  addConnectionFlags(command)
}

async function status(program: Program, text: string | undefined, flags: StatusFlags): Promise<void> {
  const controllers = ofOwnKinds(controllersFor(program.operators))
  const [kindName, name] = text?.split(/\/(.*)/) ?? []
  if (name === '') throw new Error(`"${text}" lacks a name after the slash`)
  const chosen = kindName === undefined ? controllers : [controllerNamed(kindName, controllers)]
  const { ready } = await withClient(program, flags, async (client) => {
    const namespace = flags.allNamespaces ? undefined : (flags.namespace ?? client.connection.namespace)
    const target = {
      program,
      controllers,
      text,
      chosen,
      namespace,
      name,
      logs: crashLogs(client),
      webhooks: webhookCheck(client, chosen, namespace),
    }
    // A watch waits for a server that cannot be reached, so the first look is taken without one.
    const first = await assess(target, snapshotView(client), flags)
    if (flags.watch) return keepShowing(target, client, flags)
    show(first, target, flags)
    return first
  })
  if (!ready) process.exitCode = ANSWER_IS_NO
}

/** A watch looks again every few seconds, and a webhook that cannot be reached takes ten to tell. */
function webhookCheck(client: Client, controllers: Controller[], namespace?: string): Target['webhooks'] {
  let last: { at: number; found: Promise<StatusNode[]> } | undefined
  return (resources) => {
    if (!last || performance.now() - last.at > WEBHOOK_RECHECK_MS)
      last = { at: performance.now(), found: unreachableWebhooks(client, controllers, resources, namespace) }
    return last.found
  }
}

async function assess(target: Target, view: View, { expand }: StatusFlags): Promise<Report> {
  const { program, controllers, chosen, namespace, name, logs } = target
  const hidden: string[] = []
  const lists = await Promise.all(
    chosen.map(({ for: kind }) =>
      view(kind, { namespace }).catch((error: unknown) => {
        if (!hasCode(error, 403)) throw error
        hidden.push(kind.plural)
        return undefined
      }),
    ),
  )
  if (lists.every((list) => !list) && hidden.length > 0) throw new Error(`you may not list ${hidden.sort().join(', ')}`)
  if (lists.every((list) => !list))
    throw new Error(`the cluster does not have the CRDs. Install them with: ${program.name} crds | kubectl apply -f -`)
  const found = chosen.flatMap((controller, index) =>
    (lists[index] ?? [])
      .filter(({ metadata }) => !name || metadata.name === name)
      .map((resource) => ({ controller, resource })),
  )
  const treeOf = assessor({ view, controllers, namespace, logs, everyPod: expand })
  const trees = await Promise.all(found.map(({ controller, resource }) => treeOf(resource, controller)))
  const resources = found.map(({ resource }) => resource)
  const stopped = await stoppedOperators(resources, view)
  const operators = stopped.length > 0 ? stopped : await target.webhooks(resources)
  const ready = [...operators, ...trees].every(({ state }) => state === 'ready') && !(name && found.length === 0)
  return { ready, operators, resources: topmost(trees), hidden: [...new Set(hidden)].sort() }
}

function show(report: Report, { text = 'resources', namespace }: Target, flags: StatusFlags): void {
  if (report.resources.length === 0)
    tell(`Found no ${text} in ${namespace ? `namespace ${namespace}` : 'any namespace'}.`)
  if (report.hidden.length > 0) tell(`warning: you may not list ${report.hidden.join(', ')}`)
  if (flags.output === 'json') print(JSON.stringify(report, null, flags.watch ? 0 : 2))
  else for (const tree of [...report.operators, ...report.resources]) print(formatHealth(tree, flags))
}

/** Resolves to the last report, once the user has had enough. */
async function keepShowing(target: Target, client: Client, flags: StatusFlags): Promise<Report> {
  const stop = new AbortController()
  setMaxListeners(0, stop.signal)
  let changed = new AbortController()
  for (const name of ['SIGINT', 'SIGTERM']) process.once(name, () => stop.abort())
  process.stdout.once('close', () => stop.abort())
  stop.signal.addEventListener('abort', () => changed.abort())
  const caches = new Caches(client, createLogger('silent'))
  const view = watchingView(caches, () => changed.abort(), stop.signal)
  try {
    for (let shown = ''; ; await pause(GATHER_MS, stop.signal)) {
      if (!stop.signal.aborted) changed = new AbortController()
      const report = await assess(target, view, flags)
      if (JSON.stringify(report) !== shown) {
        if (flags.output === 'tree') startFrame(shown === '')
        show(report, target, flags)
      }
      shown = JSON.stringify(report)
      await pause(RECHECK_MS, changed.signal)
      if (stop.signal.aborted) return report
    }
  } finally {
    stop.abort()
    await caches.stop()
  }
}

function startFrame(isFirst: boolean): void {
  if (process.stdout.isTTY) console.clear()
  else if (!isFirst) print('')
}
