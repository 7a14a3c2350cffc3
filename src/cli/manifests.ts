import { readFileSync } from 'node:fs'
import { type Command, InvalidArgumentError, Option } from 'commander'
import { crds, homeNamespace } from '../install/installation.ts'
import { defaultOperators, operatorObjects } from '../install/manifests.ts'
import type { Plan } from '../install/plan.ts'
import { messageOf } from '../kube/errors.ts'
import { parseSelector } from '../kube/selector-text.ts'
import { flagOf, type Operator } from '../runtime/controller/operator.ts'
import { addOperatorChoice, controllersFor, type OperatorFlags, positiveInteger } from './flags.ts'
import { type ObjectFormat, objectFormatOption, printObjects, tell } from './output.ts'
import type { Program } from './program.ts'

interface ManifestsFlags extends OperatorFlags {
  namespace: string
  installation: string
  image: string
  imagePullSecret?: string
  replicas: number
  crds: boolean
  createNamespace?: boolean
  output: ObjectFormat
}

/** Flags of `run` that the other objects depend on, so that they cannot be set for the pods alone. */
const FIXED_RUN_FLAGS = [
  'kubeconfig',
  'context',
  'leader-elect',
  'leader-elect-identity',
  'leader-election-id',
  'leader-election-namespace',
  'webhook-bind-address',
  'health-probe-bind-address',
]

export function addManifestsCommand(root: Command, program: Program): void {
  const { name, operators } = program
  const command = root
    .command('manifests')
    .description('print the whole installation, for kubectl apply; with --no-crds, for kubectl delete')
    .usage('[options] [-- RUN FLAGS]')
    .argument('[run flags...]', `after --, flags for "${name} run"`)
    .option('--image <name>', 'which you have built and pushed', imageName, unpublishedImage(program))
    .option('--image-pull-secret <names>', 'Secrets with which to pull it', listOf(secretName))
    .option('-n, --namespace <name>', "for the operator's pods", namespaceName, `${name}-system`)
    .option('--installation <name>', 'names the objects; each shard has its own', installationName, name)
    .option('--replicas <count>', 'one leads, and all serve webhooks', positiveInteger, 2)
  addOperatorChoice(command, operators)
  for (const option of command.options.filter(({ long }) => long === '--operators'))
    option.description = option.description.replace('all', defaultOperators(operators).join())
  command
    .option('--watch-namespace <names>', 'watch only these, with a Role in each (default: all)', listOf(namespaceName))
    .addOption(
      new Option('--watch-namespace-selector <selector>', 'watch only namespaces with these labels')
        .argParser(selector)
        .conflicts('watchNamespace'),
    )
    .option('--watch-label-selectors <selector>', 'reconcile only resources with these labels', selector)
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
    .action((runFlags: string[], flags: ManifestsFlags) =>
      printManifests(program, planOf(program, flags, runFlags), runSettings(program, runFlags, command), flags),
    )
}

function unpublishedImage({ name, version }: Program): string {
  return `${name}:${version}`
}

function configFlag({ name }: Operator): string {
  return `--${name}-config`
}

function printManifests(program: Program, plan: Plan, settings: OperatorFlags, flags: ManifestsFlags): void {
  // These are paths in the pod, so they cannot be checked here.
  const inPod = plan.operators.flatMap(({ pod }) => Object.keys(pod?.settings ?? {}).map((name) => [name, undefined]))
  const controllers = controllersFor(plan.operators, { ...settings, ...flags, ...Object.fromEntries(inPod) })
  if (flags.crds && plan.image === unpublishedImage(program))
    tell(`warning: no registry has ${plan.image}. Build it, push it, and name it with --image`)
  printObjects(
    [
      ...((flags.createNamespace ?? flags.crds) ? [homeNamespace(plan.namespace)] : []),
      ...(flags.crds ? crds(controllers) : []),
      ...operatorObjects(controllers, plan),
    ],
    flags.output,
  )
}

function planOf(program: Program, flags: ManifestsFlags, runFlags: string[]): Plan {
  const { operators } = program
  const chosen = flags.operators ?? defaultOperators(operators)
  return {
    program,
    name: flags.installation,
    namespace: flags.namespace,
    image: flags.image,
    imagePullSecrets: flags.imagePullSecret?.split(','),
    replicas: flags.replicas,
    operators: operators.filter(({ name }) => chosen.includes(name)),
    namespaces: flags.watchNamespace?.split(','),
    namespaceSelector: flags.watchNamespaceSelector,
    labelSelector: flags.watchLabelSelectors,
    configFiles: Object.fromEntries(operators.map((operator) => [operator.name, configFileOf(operator, flags)])),
    runFlags,
  }
}

/** Reads them as `run` will, so that a mistake shows here and not as a pod that keeps crashing. */
function runSettings({ name, operators }: Program, runFlags: string[], manifests: Command): OperatorFlags {
  for (const [flag = ''] of runFlags.map((word) => word.split('='))) {
    const reader = operators.find(({ pod }) => pod?.configFile && flagOf(pod.configFile.setting) === flag)
    if (reader) throw new Error(`the pods cannot read a file here: write ${configFlag(reader)} FILE before the --`)
    if (FIXED_RUN_FLAGS.some((name) => flag === `--${name}`))
      throw new Error(`${flag} cannot be set, since the other manifests depend on it`)
    if (manifests.options.some(({ long }) => long === flag))
      throw new Error(`write ${flag} before the --, since the other manifests depend on it`)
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

function matching(pattern: RegExp, rule: string): (value: string) => string {
  return (value) => {
    if (!pattern.test(value)) throw new InvalidArgumentError(`"${value}" must be ${rule}.`)
    return value
  }
}

const imageName = matching(/^[a-z0-9][-\w.:/@]*$/i, "an image's name, such as registry.example.com/keelson:1.0")
const namespaceName = matching(
  /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/,
  'at most 63 lower-case letters, digits and dashes',
)
const secretName = matching(/^[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?$/, "a Secret's name")
/** It names a Service, and may name a Helm release. */
const installationName = matching(
  /^[a-z]([-a-z0-9]{0,51}[a-z0-9])?$/,
  'at most 53 lower-case letters, digits and dashes, with a letter first',
)

function listOf(parse: (value: string) => string): (value: string, earlier?: string) => string {
  return (value, earlier) => {
    const items = (earlier ? `${earlier},${value}` : value).split(',')
    return [...new Set(items.map((item) => parse(item.trim())))].join()
  }
}

function selector(value: string): string {
  try {
    parseSelector(value)
    return value.trim()
  } catch (error) {
    throw new InvalidArgumentError(`${messageOf(error)}.`)
  }
}
