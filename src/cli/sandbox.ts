import { setMaxListeners } from 'node:events'
import { delimiter, dirname } from 'node:path'
import { Command } from 'commander'
import { formatHealth } from '../inspect/status/format.ts'
import type { StatusNode } from '../inspect/status/node.ts'
import { assessor } from '../inspect/status/tree.ts'
import { snapshotView } from '../inspect/status/view.ts'
import { aborted, pause } from '../kube/backoff.ts'
import { ManifestError, readManifests } from '../kube/manifests.ts'
import { inNamespace, isKind, type KubeObject, keyOf } from '../kube/objects.ts'
import { type Controller, ofOwnKinds } from '../runtime/controller/controller.ts'
import type { Operator } from '../runtime/controller/operator.ts'
import { ProgramFailed } from '../sandbox/processes.ts'
import type { Sandbox } from '../sandbox/sandbox.ts'
import { addOperatorChoice, controllersFor, type OperatorFlags, positiveInteger } from './flags.ts'
import { ANSWER_IS_NO, print, shellWords, tell } from './output.ts'
import type { Program } from './program.ts'

interface SandboxFlags {
  dir?: string
  filename?: string[]
  exitWhenReady?: boolean
  operator: boolean
  timeout: number
}

/** A failure such as a missing namespace may end with the next retry, so it has to last this long to end the wait. */
const LASTING_FAILURE_MS = 5000

export function addSandboxCommand(root: Command, program: Program): void {
  root
    .command('sandbox')
    .description('run a local cluster with the operator in it; its nodes are simulated, so no container runs')
    .usage('[options] [-- RUN FLAGS]')
    .argument('[run flags...]', `after --, flags for "${program.name} run"`)
    .option('--dir <dir>', 'for the kubeconfig and the logs (default: a temporary folder)')
    .option('-f, --filename <file>', 'a file or folder to apply; may be repeated', (file, earlier: string[] = []) => [
      ...earlier,
      file,
    ])
    .option('--exit-when-ready', 'stop once the applied resources are ready; exits with 1 if they are not')
    .option('--timeout <seconds>', 'how long to wait for them', positiveInteger, 120)
    .option('--no-operator', 'install the CRDs and RBAC, but run no operator and register no webhook')
    .action((runFlags: string[], flags: SandboxFlags) => sandbox(program, runFlags, flags))
}

async function sandbox(program: Program, runFlags: string[], flags: SandboxFlags): Promise<void> {
  const { operators } = program
  if (runFlags[0] && !runFlags[0].startsWith('-'))
    throw new Error(`unexpected argument "${runFlags[0]}". To apply a file, write -f ${runFlags[0]}`)
  const chosen = chosenIn(runFlags, operators)
  const controllers = controllersFor(operators, chosen)
  const tools = operators
    .filter(({ name }) => chosen.operators?.includes(name) ?? true)
    .flatMap(({ runsHelm, runsJsonnet }) => [
      ...(runsHelm ? ['helm' as const] : []),
      ...(runsJsonnet ? ['jsonnet' as const] : []),
    ])
  const objects = (await readManifests(flags.filename ?? [])).map(({ object }) => object)
  const interrupt = new AbortController()
  // npm passes Ctrl-C on although the terminal has sent it already, so a second signal must not cut the clean-up short.
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, () => interrupt.abort(new Error('interrupted')))
  const { signal } = interrupt
  setMaxListeners(0, signal)

  const { withSandbox } = await import('../sandbox/sandbox.ts')
  const operatorCommand = flags.operator
    ? [process.execPath, ...process.execArgv, process.argv[1] ?? '', 'run', ...runFlags]
    : undefined
  await withSandbox(
    { dir: flags.dir, controllers, operatorCommand, tools, progress: tell, signal },
    async (cluster) => {
      if (objects.length > 0) await apply(cluster, objects)
      const trees = flags.operator
        ? await awaitResources(cluster, ofOwnKinds(controllers), objects, flags.timeout, signal)
        : []
      for (const tree of trees) print(formatHealth(tree))
      const ready = trees.every(({ state }) => state === 'ready')
      if (!ready) tell('Not every resource is ready.')
      if (flags.exitWhenReady) {
        if (!ready) process.exitCode = ANSWER_IS_NO
        return
      }
      await cluster.publishKubeconfig()
      const hint = program.sandboxHint?.(objects, chosen.operators)
      if (hint) tell(hint)
      tell(instructions(program, cluster, flags.operator, controllers, objects))
      await aborted(signal)
      tell('Stopping the sandbox')
    },
  ).catch((error: unknown) => {
    throw signal.aborted ? signal.reason : error
  })
}

/** A webhook that is registered for an operator that does not run would refuse every resource of its kinds. */
function chosenIn(runFlags: string[], operators: Operator[]): OperatorFlags {
  const run = new Command().exitOverride()
  addOperatorChoice(run, operators)
  run.parseOptions(runFlags)
  return run.opts()
}

async function apply(cluster: Sandbox, objects: KubeObject[]): Promise<void> {
  tell('Applying the files')
  await cluster.apply(objects).catch((error: unknown) => {
    throw error instanceof ProgramFailed ? new ManifestError('the cluster refused what is shown above') : error
  })
}

/** Reports progress until the applied resources are all ready, or have failed, or the time is up. */
async function awaitResources(
  { admin }: Sandbox,
  controllers: Controller[],
  objects: KubeObject[],
  seconds: number,
  signal: AbortSignal,
): Promise<StatusNode[]> {
  const deadline = performance.now() + seconds * 1000
  const told = new Map<string, string>()
  let lastProgress = performance.now()
  for (;;) {
    const view = snapshotView(admin)
    const assess = assessor({ view, controllers })
    const assessed = controllers.map(async (controller) => {
      const applied = new Set(
        objects
          .filter((object) => isKind(controller.for, object))
          .map((object) =>
            controller.for.namespaced ? keyOf(inNamespace(object, 'default').metadata) : object.metadata.name,
          ),
      )
      const items = applied.size > 0 ? ((await view(controller.for)) ?? []) : []
      const own = items.filter(({ metadata }) => applied.has(keyOf(metadata)))
      return Promise.all(own.map((resource) => assess(resource, controller)))
    })
    const trees = (await Promise.all(assessed)).flat()
    for (const { kind, children, state, ...resource } of trees) {
      const name = `${kind} ${keyOf(resource)}`
      const progress = progressOf(children) ?? state
      if (told.get(name) !== progress) tell(`  ${name}: ${progress}`)
      told.set(name, progress)
    }
    const now = performance.now()
    if (trees.some(({ state }) => state === 'waiting')) lastProgress = now
    if (trees.every(({ state }) => state === 'ready') || now - lastProgress > LASTING_FAILURE_MS || now > deadline)
      return trees
    await pause(200, signal)
    signal.throwIfAborted()
  }
}

function progressOf(parts: StatusNode[]): string | undefined {
  if (parts.length === 0) return undefined
  return `${parts.filter(({ state }) => state === 'ready').length}/${parts.length} ready`
}

function instructions(
  program: Program,
  { dir, kubectl }: Sandbox,
  hasOperator: boolean,
  controllers: Controller[],
  objects: KubeObject[],
): string {
  const applied = controllers.filter((controller) => objects.some((object) => isKind(controller.for, object)))
  const onPath = process.env.PATH?.split(delimiter).includes(dirname(kubectl))
  return [
    '',
    'The sandbox is ready. Its API server is real and its nodes are simulated: no container runs.',
    'To use it from another terminal:',
    '',
    `  export KUBECONFIG=${shellWords([dir.kubeconfig])}`,
    `  ${program.name}() { ${shellWords([process.execPath, process.argv[1] ?? ''])} "$@"; }`,
    ...(onPath ? [] : [`  export PATH="$PATH":${shellWords([dirname(kubectl)])}`]),
    `  kubectl get ${[...applied.map((controller) => controller.for.plural), 'pods']}`,
    `  ${program.name} status`,
    '',
    ...(hasOperator ? [`The operator logs to ${dir.operatorLog}.`] : []),
    'Press Ctrl-C to stop.',
  ].join('\n')
}
