import { type Command, Option } from 'commander'
import { Client } from '../kube/client.ts'
import { type ConnectOptions, connect } from '../kube/connect.ts'
import { ApiError, ignoring, messageOf } from '../kube/errors.ts'
import { groupOf } from '../kube/objects.ts'
import type { Controller } from '../runtime/controller.ts'
import { assessHealth, type Health, topmost } from '../runtime/health.ts'
import type { Operator } from '../runtime/operator.ts'
import { addConnectionFlags, controllersFor } from './flags.ts'
import { formatHealth } from './health-tree.ts'
import { ANSWER_IS_NO, print, tell } from './output.ts'

interface StatusFlags extends ConnectOptions {
  namespace?: string
  allNamespaces?: boolean
  output: 'tree' | 'json'
}

export function addStatusCommand(program: Command, operators: Operator[]): void {
  const command = program
    .command('status')
    .description('show each resource down to the cause of its trouble; exits with 1 unless all are ready')
    .argument('[kind/name]', 'one kind, or one resource, such as otelcol/edge')
    .option('-n, --namespace <name>', "default: the context's")
    .option('-A, --all-namespaces', 'look in every namespace')
    .addOption(
      new Option('-o, --output <format>', 'for people or for programs').choices(['tree', 'json']).default('tree'),
    )
    .action((target: string | undefined, flags: StatusFlags) => status(controllersFor(operators), target, flags))
  addConnectionFlags(command)
}

async function status(controllers: Controller[], target: string | undefined, flags: StatusFlags): Promise<void> {
  const [kindName, name] = target?.split(/\/(.*)/) ?? []
  const chosen = kindName === undefined ? controllers : [controllerNamed(kindName, controllers)]
  const connection = await connect(flags, process.env)
  const namespace = flags.allNamespaces ? undefined : (flags.namespace ?? connection.namespace)
  const client = new Client(connection)
  const resources = await collect(client, chosen, controllers, namespace, name)
    .catch((cause: NodeJS.ErrnoException) => {
      throw cause instanceof ApiError || !cause.code
        ? cause
        : new Error(`cannot reach ${connection.server}: ${messageOf(cause)}`, { cause })
    })
    .finally(() => client.close())

  const ready = resources.every(({ state }) => state === 'ready') && !(name && resources.length === 0)
  if (resources.length === 0)
    tell(`Found no ${target ?? 'resources'} in ${namespace ? `namespace ${namespace}` : 'any namespace'}.`)
  if (flags.output === 'json') print(JSON.stringify({ ready, resources }, null, 2))
  else for (const resource of resources) print(formatHealth(resource))
  if (!ready) process.exitCode = ANSWER_IS_NO
}

async function collect(
  client: Client,
  chosen: Controller[],
  controllers: Controller[],
  namespace?: string,
  name?: string,
): Promise<Health[]> {
  const trees = await Promise.all(
    chosen.map(async (controller) => {
      const list = await client.list(controller.for, { namespace }).catch(ignoring(404))
      return (
        list &&
        assessHealth(
          client,
          controller,
          list.items.filter(({ metadata }) => !name || metadata.name === name),
          controllers,
        )
      )
    }),
  )
  if (trees.every((tree) => !tree))
    throw new Error('the cluster does not have the CRDs. Install them with: keelson crds | kubectl apply -f -')
  return topmost(trees.flatMap((tree) => tree ?? []))
}

/** Takes the names that kubectl takes. */
function controllerNamed(name: string, controllers: Controller[]): Controller {
  const found = controllers.find(({ for: kind }) =>
    [kind.kind.toLowerCase(), kind.plural, ...(kind.shortNames ?? [])].some((alias) =>
      [alias, `${alias}.${groupOf(kind)}`].includes(name.toLowerCase()),
    ),
  )
  if (found) return found
  throw new Error(
    `"${name}" is not a kind that Keelson serves. Write KIND or KIND/NAME, with one of ${controllers.map((controller) => controller.for.kind).join(', ')}`,
  )
}
