import { readFileSync } from 'node:fs'
import { readFile } from 'node:fs/promises'
import { type Command, Option } from 'commander'
import { crds, homeNamespace } from '../install/installation.ts'
import { defaultOperators, operatorObjects } from '../install/manifests.ts'
import type { Plan } from '../install/plan.ts'
import { FIXED_RUN_FLAGS, type Values, valuesFrom } from '../install/values.ts'
import { messageOf } from '../kube/errors.ts'
import { dig, isRecord, plain } from '../kube/json.ts'
import { parseYaml } from '../kube/yaml.ts'
import { flagOf, type Operator } from '../runtime/controller/operator.ts'
import { addOperatorChoice, controllersFor, type OperatorFlags } from './flags.ts'
import { type ObjectFormat, objectFormatOption, printObjects, tell } from './output.ts'
import type { Program } from './program.ts'
import { addValueFlags, imageName, installationName, namespaceName, valuesOfFlags } from './value-flags.ts'

interface ManifestsFlags extends OperatorFlags {
  namespace: string
  installation: string
  image?: string
  values?: string[]
  crds: boolean
  createNamespace?: boolean
  output: ObjectFormat
}

export function addManifestsCommand(root: Command, program: Program): void {
  const { name, operators } = program
  const command = root
    .command('manifests')
    .description('print the whole installation, for kubectl apply; with --no-crds, for kubectl delete')
    .usage('[options] [-- RUN FLAGS]')
    .argument('[run flags...]', `after --, flags for "${name} run"`)
    .option('--image <name>', `which you have built and pushed (default: ${unpublishedImage(program)})`, imageName)
    .option('-n, --namespace <name>', "for the operator's pods", namespaceName, `${name}-system`)
    .option('--installation <name>', 'names the objects; each shard has its own', installationName, name)
    .option(
      '-f, --values <file>',
      'values as for Helm, such as resources, tolerations and env; may be repeated',
      (file, earlier: string[] = []) => [...earlier, file],
    )
  addOperatorChoice(command, operators)
  for (const option of command.options.filter(({ long }) => long === '--operators'))
    option.description = option.description.replace('all', defaultOperators(operators).join())
  addValueFlags(command, program)
  for (const operator of operators) {
    const { setting, description } = operator.pod?.configFile ?? {}
    if (setting)
      command.addOption(new Option(`${configFlag(operator)} <file>`, `${description}, as the pods' ${flagOf(setting)}`))
  }
  command
    .option('--no-crds', "leave out the CRDs and the namespace, whose deletion would take users' resources along")
    .option('--create-namespace', 'print the namespace even with --no-crds')
    .option('--no-create-namespace', 'leave out the namespace, as one that is managed elsewhere')
    .addOption(objectFormatOption())
    .action(async (runFlags: string[], flags: ManifestsFlags) => {
      const plan = await planOf(program, flags, runFlags)
      printManifests(program, plan, runSettings(program, plan.values, command), flags)
    })
}

function unpublishedImage({ name, version }: Program): string {
  return `${name}:${version}`
}

function configFlag({ name }: Operator): string {
  return `--${name}-config`
}

function printManifests(program: Program, plan: Plan, settings: OperatorFlags, flags: ManifestsFlags): void {
  const { operators, crds: hasCrds, watch, imageRegistry } = plan.values
  // These are paths in the pod, so they cannot be checked here.
  const inPod = program.operators.flatMap(({ pod }) =>
    Object.keys(pod?.settings ?? {}).map((name) => [name, undefined]),
  )
  const controllers = controllersFor(program.operators, {
    ...settings,
    ...Object.fromEntries(inPod),
    operators,
    imageRegistry,
    watchNamespace: [...new Set(watch.namespaces)].join(),
    watchNamespaceSelector: watch.namespaceSelector.trim(),
    watchLabelSelectors: watch.labelSelector.trim(),
  })
  if (hasCrds && plan.image === unpublishedImage(program))
    tell(`warning: no registry has ${plan.image}. Build it, push it, and name it with --image`)
  printObjects(
    [
      ...((flags.createNamespace ?? hasCrds) ? [homeNamespace(plan.namespace)] : []),
      ...(hasCrds ? crds(controllers) : []),
      ...operatorObjects(controllers, plan),
    ],
    flags.output,
  )
}

async function planOf(program: Program, flags: ManifestsFlags, runFlags: string[]): Promise<Plan> {
  const { operators } = program
  const files = await Promise.all((flags.values ?? []).map(readValues))
  const given = valuesFrom(
    { image: { repository: program.name } },
    ...files,
    ...valuesOfFlags(flags),
    plain({
      operators: flags.operators,
      crds: flags.crds && undefined,
    }),
  )
  const names = operators.map(({ name }) => name)
  const chosen = given.operators.length > 0 ? given.operators : defaultOperators(operators)
  const unknown = chosen.find((name) => !names.includes(name))
  if (unknown) throw new Error(`operators: there is no operator "${unknown}". Choose from ${names.join(', ')}`)
  if (given.watch.namespaces.length > 0 && given.watch.namespaceSelector)
    throw new Error('watch: set namespaces or namespaceSelector, not both')
  const configOf = (operator: Operator): string | undefined =>
    configFileOf(operator, flags) ?? dig(given, `${operator.name}Config`)?.toString()
  return {
    program,
    name: flags.installation,
    namespace: flags.namespace,
    image: flags.image ?? `${given.image.repository}:${given.image.tag || program.version}`,
    values: {
      ...given,
      operators: names.filter((name) => chosen.includes(name)),
      runFlags: [...given.runFlags, ...runFlags],
    },
    configFiles: Object.fromEntries(operators.map((operator) => [operator.name, configOf(operator)])),
  }
}

async function readValues(file: string): Promise<unknown> {
  try {
    const values = parseYaml(await readFile(file, 'utf8')) ?? {}
    if (!isRecord(values)) throw new Error('must be a map of values')
    return values
  } catch (cause) {
    throw new Error(`${file}: ${messageOf(cause)}`, { cause })
  }
}

/** Reads them as `run` will, so that a mistake shows here and not as a pod that keeps crashing. */
function runSettings({ name, operators }: Program, { runFlags }: Values, manifests: Command): OperatorFlags {
  for (const [flag = ''] of runFlags.map((word) => word.split('='))) {
    const reader = operators.find(({ pod }) => pod?.configFile && flagOf(pod.configFile.setting) === flag)
    if (reader) throw new Error(`the pods cannot read a file here: write ${configFlag(reader)} FILE before the --`)
    if (manifests.options.some(({ long }) => long === flag))
      throw new Error(`write ${flag} before the --, since the other manifests depend on it`)
    if (flag !== '--config' && FIXED_RUN_FLAGS.test(flag))
      throw new Error(`${flag} cannot be set, since the other manifests depend on it. See --help for the ports`)
  }
  const run = manifests.parent?.commands.find((command) => command.name() === 'run')
  const [unexpected] = Object.values(run?.parseOptions(runFlags) ?? {}).flat()
  if (unexpected !== undefined) throw new Error(`"${unexpected}" is not a flag of "${name} run"`)
  return run?.opts() ?? {}
}

function configFileOf(operator: Operator, flags: ManifestsFlags): string | undefined {
  const setting = operator.pod?.configFile?.setting
  const path = flags[new Option(configFlag(operator)).attributeName()]
  if (!setting || typeof path !== 'string') return undefined
  const [issue] = operator.settings.safeParse({ [setting]: path }).error?.issues ?? []
  if (issue) throw new Error(`${configFlag(operator)}: ${issue.message}`)
  return readFileSync(path, 'utf8')
}
