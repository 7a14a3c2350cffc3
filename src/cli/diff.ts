import type { Command } from 'commander'
import type { Client } from '../kube/client.ts'
import { learnShapes } from '../kube/cluster-shapes.ts'
import type { ConnectOptions } from '../kube/connect.ts'
import { messageOf } from '../kube/errors.ts'
import { type Manifest, readManifests } from '../kube/manifests.ts'
import { pathWithTools } from '../sandbox/programs.ts'
import { addConnectionFlags, withClient } from './cluster.ts'
import { addOperatorChoice, addSettingFlags, type OperatorFlags } from './flags.ts'
import { ANSWER_IS_NO, COULD_NOT_RUN } from './output.ts'
import type { Program } from './program.ts'

interface DiffFlags extends OperatorFlags, ConnectOptions {
  namespace?: string
  allNamespaces?: boolean
  serverSide?: boolean
  fieldManager: string
  forceConflicts?: boolean
  settingsFrom: string
}

export function addDiffCommand(root: Command, program: Program): void {
  const command = root
    .command('diff')
    .description('show what applying the files would do to the live children; exits with 1 if anything would change')
    .argument('[file...]', 'a file, a folder, or - for standard input')
    .option('-n, --namespace <name>', "for objects that name none (default: the context's); with no file, preview it")
    .option('-A, --all-namespaces', 'also preview every live resource, as for a takeover or an upgrade')
    .option('--server-side', 'the files will be applied with kubectl apply --server-side')
    .option('--field-manager <name>', 'of that apply', 'kubectl')
    .option('--force-conflicts', 'that apply will take over the fields of others')
    .option(
      '--settings-from <namespace/name>',
      "the operator's Deployment, for the settings that are not given here",
      `${program.name}-system/${program.name}`,
    )
    .action((files: string[], flags: DiffFlags) => diff(program, files, flags, command))
  addConnectionFlags(command)
  addOperatorChoice(command, program.operators)
  addSettingFlags(command, program.operators, { fromEnvironment: false })
}

async function diff(program: Program, files: string[], flags: DiffFlags, command: Command): Promise<void> {
  if (files.length === 0 && !flags.allNamespaces && !flags.namespace)
    command.error('error: name a file, or preview the live resources with -A or -n')
  process.env.PATH = pathWithTools(process.env)
  // Here 1 means that there are differences, so a mistake in a file has to be 2.
  const manifests = await readManifests(files).catch((cause: unknown) => {
    throw new Error(messageOf(cause), { cause })
  })
  if (files.length > 0 && manifests.length === 0) throw new Error(`found no object in ${files.join(', ')}`)
  const { isDifferent, isRefused } = await withClient(program, flags, (client) =>
    predict(program, client, manifests, flags),
  )
  if (isRefused) process.exitCode = COULD_NOT_RUN
  else if (isDifferent) process.exitCode = ANSWER_IS_NO
}

async function predict(
  program: Program,
  client: Client,
  manifests: Manifest[],
  flags: DiffFlags,
): Promise<{ isDifferent: boolean; isRefused: boolean }> {
  // The operator has no use for these, and so does not load them.
  const [{ preview }, { showPrediction }, { installedSettings }] = await Promise.all([
    import('../inspect/preview/preview.ts'),
    import('./diff-report.ts'),
    import('./installed-settings.ts'),
  ])
  const { controllers, scope } = await installedSettings(program, client, flags)
  await learnShapes(client)
  const namespace = flags.namespace ?? client.connection.namespace
  const prediction = await preview(client, controllers, {
    objects: manifests.map(({ object }) => object),
    namespace,
    serverSide: flags.serverSide
      ? { fieldManager: flags.fieldManager, force: flags.forceConflicts ?? false }
      : undefined,
    everyResourceIn: flags.allNamespaces ? {} : manifests.length === 0 ? { namespace } : undefined,
    scope,
  })
  return showPrediction(prediction, manifests, namespace)
}
