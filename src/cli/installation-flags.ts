/** The flags of `run` that say which part of the cluster is this installation's, and which replica leads. */
import { randomUUID } from 'node:crypto'
import { hostname } from 'node:os'
import { type Command, InvalidArgumentError, Option } from 'commander'
import { Client } from '../kube/client.ts'
import type { Connection } from '../kube/connection.ts'
import { parseDuration } from '../kube/duration.ts'
import { digestOf } from '../kube/json.ts'
import { Namespace } from '../kube/kinds.ts'
import type { WatchSettings } from '../runtime/controller/operator.ts'
import type { ElectionOptions } from '../runtime/election/election.ts'
import { DEFAULT_TIMING } from '../runtime/election/lease.ts'
import type { Installation } from '../runtime/scope.ts'
import { parseBoolean } from './flags.ts'
import type { Program } from './program.ts'

export interface InstallationFlags extends WatchSettings {
  installation?: string
  operators?: string[]
  leaderElect?: boolean
  leaderElectionId?: string
  leaderElectionNamespace?: string
  leaderElectIdentity?: string
  leaderElectLeaseDuration?: number
  leaderElectRenewDeadline?: number
  leaderElectRetryPeriod?: number
  oldLeaseNamespace?: string[]
}

const NAME = /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/

export function addInstallationFlags(command: Command, { name: defaultName, operators }: Program): void {
  const oldLease = (given: string, earlier: string[] = []): string[] => {
    if (operators.some(({ name }) => given.startsWith(`${name}=`) && given !== `${name}=`)) return [...earlier, given]
    throw new InvalidArgumentError(
      `Write it as OPERATOR=NAME, with one of ${operators.map(({ name }) => name).join(', ')}.`,
    )
  }
  const groups = {
    'Scope:': [
      new Option(
        '--installation <name>',
        `names the Lease and the webhook configurations (default: ${defaultName})`,
      ).argParser(parseName),
      new Option('--watch-namespace <names>', 'some namespaces, with commas between (default: all)').env(
        'WATCH_NAMESPACE',
      ),
      new Option('--watch-namespace-selector <selector>', 'the namespaces that have these labels at the start').env(
        'WATCH_NAMESPACE_SELECTOR',
      ),
      new Option('--watch-label-selectors <selector>', 'reconcile only the resources with these labels').env(
        'WATCH_LABEL_SELECTORS',
      ),
    ],
    'Leader election:': [
      new Option('--leader-elect [true|false]', 'write only while holding a Lease (default: true)').argParser(
        parseBoolean,
      ),
      new Option('--leader-election-id <name>', "the Lease's name (default: the installation's)"),
      new Option('--leader-election-namespace <name>', "the Lease's namespace (default: the pod's or the context's)"),
      new Option('--leader-elect-identity <text>', 'unique to this process; a restart with the same one leads at once'),
      new Option(
        '--leader-elect-lease-duration <time>',
        'how long others wait for a silent leader (default: 15s)',
      ).argParser(parseTime),
      new Option(
        '--leader-elect-renew-deadline <time>',
        'how long a leader goes on without a renewal (default: 10s)',
      ).argParser(parseTime),
      new Option('--leader-elect-retry-period <time>', 'the time between renewals (default: 2s)').argParser(parseTime),
    ],
    'Takeover:': [
      new Option('--old-lease <operator=name>', "another name of a Go operator's Lease").argParser(oldLease),
      new Option('--old-lease-namespace <names>', 'where those Leases count (default: everywhere)').argParser((text) =>
        namesIn(text).map(parseName),
      ),
      new Option('--no-takeover', "pay no heed to the Go operators' Leases and webhooks"),
    ],
  }
  const isOfUse = (title: string): boolean => title !== 'Takeover:' || operators.some(({ replaces }) => replaces)
  for (const [title, options] of Object.entries(groups))
    for (const option of options) command.addOption(option.helpGroup(title).hideHelp(!isOfUse(title)))
}

export async function installationOf(
  program: Program,
  flags: InstallationFlags,
  connection: Connection,
): Promise<Installation> {
  const { installation: name = program.name, watchNamespace = '', watchNamespaceSelector, watchLabelSelectors } = flags
  const listed = namesIn(watchNamespace)
  const wrong = listed.find((namespace) => !NAME.test(namespace))
  if (wrong) throw new Error(`--watch-namespace: "${wrong}" is not the name of a namespace`)
  const selected = watchNamespaceSelector ? await namespacesWith(watchNamespaceSelector, connection) : []
  const namespaces = watchNamespaceSelector || listed.length > 0 ? [...new Set([...listed, ...selected])] : undefined
  return { name, namespaces, labelSelector: watchLabelSelectors || undefined }
}

/** The Grafana operator takes `key: value`. */
async function namespacesWith(selector: string, connection: Connection): Promise<string[]> {
  const client = new Client(connection)
  try {
    const { items } = await client.list(Namespace, {
      labelSelector: selector.replace(/\s*:\s*/g, '='),
      metadataOnly: true,
    })
    return items.map(({ metadata }) => metadata.name)
  } finally {
    await client.close()
  }
}

export function electionOf(program: Program, flags: InstallationFlags, home: string): ElectionOptions | undefined {
  if (flags.leaderElect === false) return undefined
  const {
    leaderElectLeaseDuration: durationMs = DEFAULT_TIMING.durationMs,
    leaderElectRenewDeadline: renewDeadlineMs = DEFAULT_TIMING.renewDeadlineMs,
    leaderElectRetryPeriod: retryMs = DEFAULT_TIMING.retryMs,
  } = flags
  if (durationMs <= renewDeadlineMs || renewDeadlineMs <= 1.2 * retryMs)
    throw new Error(
      "the Lease's duration must be longer than the renew deadline, and that longer than 1.2 retry periods",
    )
  return {
    lease: {
      namespace: flags.leaderElectionNamespace ?? home,
      name: flags.leaderElectionId ?? flags.installation ?? leaseForScope(program, flags),
    },
    identity: flags.leaderElectIdentity || `${hostname()}_${randomUUID()}`,
    timing: { durationMs, renewDeadlineMs, retryMs },
  }
}

/** Two processes that differ in scope and have been given no names are shards, and neither should wait for the other. */
function leaseForScope(
  { name }: Program,
  { watchNamespace, watchNamespaceSelector, watchLabelSelectors, operators }: InstallationFlags,
): string {
  const scope = [operators?.toSorted().join(), watchNamespace, watchNamespaceSelector, watchLabelSelectors].map(
    (text) => text || '',
  )
  return scope.some(Boolean) ? `${name}-${digestOf(scope).slice(0, 10)}` : name
}

function namesIn(text: string): string[] {
  return text.split(/[\s,]+/).filter(Boolean)
}

function parseName(text: string): string {
  if (!NAME.test(text)) throw new InvalidArgumentError('It must be lower-case letters, digits and dashes.')
  return text
}

function parseTime(text: string): number {
  const ms = parseDuration(text) ?? 0
  if (ms <= 0) throw new InvalidArgumentError('It must be a duration such as 15s.')
  return ms
}
