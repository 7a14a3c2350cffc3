import { mkdir, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { type Command, Option } from 'commander'
import { askWhy, type Traced } from '../inspect/why/ask.ts'
import { formatTrace } from '../inspect/why/format.ts'
import { gatherInputs, withoutSecretValues } from '../inspect/why/inputs.ts'
import type { Client } from '../kube/client.ts'
import type { ConnectOptions } from '../kube/connect.ts'
import { Secret } from '../kube/kinds.ts'
import { isKind } from '../kube/objects.ts'
import { toYaml } from '../kube/yaml.ts'
import type { Controller } from '../runtime/controller/controller.ts'
import { addConnectionFlags, withClient } from './cluster.ts'
import { controllerNamed, controllersFor } from './flags.ts'
import { ANSWER_IS_NO, print, shellWords, tell } from './output.ts'
import type { Program } from './program.ts'

interface WhyFlags extends ConnectOptions {
  namespace?: string
  installation: string
  export?: string
  withSecrets?: boolean
  output: 'text' | 'json'
}

export function addWhyCommand(root: Command, program: Program): void {
  const command = root
    .command('why')
    .description("show what started a resource's last reconciles, what each read, and what it wrote")
    .argument('<kind/name>', 'by the names that kubectl takes')
    .option('-n, --namespace <name>', "default: the context's")
    .option('--export <dir>', 'write the inputs of the last one into a new folder, on which render repeats it')
    .option('--with-secrets', "keep the Secrets' values in that folder")
    .option(
      '--installation <namespace/name>',
      'the one to ask, if you may not list Leases',
      `${program.name}-system/${program.name}`,
    )
    .addOption(
      new Option('-o, --output <format>', 'for people or for programs').choices(['text', 'json']).default('text'),
    )
    .action((text: string, flags: WhyFlags) =>
      withClient(program, flags, (client) => why(program, client, text, flags)),
    )
  addConnectionFlags(command)
}

async function why(program: Program, client: Client, text: string, flags: WhyFlags): Promise<void> {
  const [kindName = '', name] = text.split(/\/(.*)/)
  if (!name) throw new Error(`write "${text}" as KIND/NAME`)
  const controller = controllerNamed(kindName, controllersFor(program.operators))
  const namespace = controller.for.namespaced ? (flags.namespace ?? client.connection.namespace) : undefined
  const [installation = '', home = `${program.name}-system`] = flags.installation.split('/').reverse()
  const traced = await askWhy(client, controller.for, { namespace, name }, { namespace: home, name: installation })
  if (!traced?.traces.length) {
    tell(
      traced
        ? 'The leader remembers no reconcile of it. Annotate the resource to start one.'
        : `Found no ${text}${namespace ? ` in namespace ${namespace}` : ''}.`,
    )
    process.exitCode = ANSWER_IS_NO
    return
  }
  print(flags.output === 'json' ? JSON.stringify(traced.traces, null, 2) : traced.traces.map(formatTrace).join('\n\n'))
  if (flags.export) await exportInputs(program, client, controller, traced, { ...flags, export: flags.export })
}

async function exportInputs(
  program: Program,
  client: Client,
  controller: Controller,
  { resource, traces, installation }: Traced,
  { export: dir, withSecrets }: WhyFlags & { export: string },
): Promise<void> {
  const last = traces.at(-1)
  if (!last) return
  const { objects, doubts, ...inputs } = await gatherInputs(client, controller, resource, last)
  const shown = (some: typeof objects): string =>
    (withSecrets ? some : some.map(withoutSecretValues)).map(toYaml).join('---\n')
  // Not into a folder that exists, whose files would be overwritten or taken for inputs.
  await mkdir(dir, { mode: 0o700 })
  await writeFile(join(dir, 'resource.yaml'), shown([inputs.resource]))
  await writeFile(join(dir, 'inputs.yaml'), shown(objects))
  const settings = await (await import('./installed-settings.ts')).settingFlagsOf(program, client, installation, dir)
  if (!settings) doubts.push("the operator's Deployment cannot be read, so add its settings to the command")
  if (!withSecrets && [resource, ...objects].some((object) => isKind(Secret, object)))
    doubts.push("the Secrets' values are replaced. To keep them, add --with-secrets")
  for (const doubt of doubts) tell(`warning: ${doubt}`)
  tell(`To repeat the last reconcile: ${shellWords([program.name, 'render', dir, ...(settings ?? [])])}`)
}
