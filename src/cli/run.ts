import { type Command, InvalidArgumentError, Option } from 'commander'
import { type ConnectOptions, connect } from '../kube/connect.ts'
import { isInPod } from '../kube/connection.ts'
import { createLogger, LOG_LEVELS } from '../runtime/log.ts'
import { DEFAULT_WORKERS, runControllers } from '../runtime/manager.ts'
import type { Address } from '../runtime/serving.ts'
import { DEFAULT_CONCURRENT_UPGRADES } from '../runtime/upgrades/upgrades.ts'
import { addConnectionFlags } from './cluster.ts'
import {
  addOperatorChoice,
  addSettingFlags,
  configure,
  type OperatorFlags,
  parseBoolean,
  positiveInteger,
} from './flags.ts'
import { addInstallationFlags, electionOf, type InstallationFlags, installationOf } from './installation-flags.ts'
import type { Program } from './program.ts'
import { ignoredVariables } from './takeover/translate.ts'

interface RunFlags extends OperatorFlags, InstallationFlags, ConnectOptions {
  logLevel: (typeof LOG_LEVELS)[number]
  maxConcurrentReconciles: number
  healthProbeBindAddress?: Address | false
  metricsBindAddress?: Address | false
  webhookBindAddress?: Address | false
  maxConcurrentUpgrades: number
  metricsSecure?: boolean
  trustAuthors?: boolean
}

const LOOPBACK = ['127.0.0.1', '::1', 'localhost']

export function addRunCommand(root: Command, program: Program): void {
  const { operators } = program
  const command = root.command('run').description('run the operator, in a pod or from a kubeconfig')
  addConnectionFlags(command)
  addOperatorChoice(command, operators)
  command
    .option(
      '--health-probe-bind-address <address>',
      'for /healthz and /readyz, or 0 for none (default: :8081 in a pod, else 0)',
      parseAddress,
    )
    .option(
      '--metrics-bind-address <address>',
      'for /metrics, or 0 for none (default: :8443 in a pod, else 0)',
      parseAddress,
    )
    .option(
      '--metrics-secure [true|false]',
      'serve /metrics over TLS, to callers whom RBAC allows (default: true, but false on loopback)',
      parseBoolean,
    )
    .option(
      '--webhook-bind-address <address>',
      'for the webhooks, or 0 for none (default: :9443 in a pod, else 127.0.0.1:9443)',
      parseAddress,
    )
    .addOption(
      new Option('--max-concurrent-reconciles <count>', 'reconciles that each controller runs at once')
        .argParser(positiveInteger)
        .default(DEFAULT_WORKERS)
        .env('MAX_CONCURRENT_RECONCILES'),
    )
    .option(
      '--max-concurrent-upgrades <count>',
      'resources whose pods roll at once for a new version or setting; 0 is all',
      (text) => (text === '0' ? 0 : positiveInteger(text)),
      DEFAULT_CONCURRENT_UPGRADES,
    )
    .option('--trust-authors', 'grant the RBAC rules that a resource needs without checking that its author has them')
    .addOption(new Option('--log-level <level>', 'the least that is logged').choices(LOG_LEVELS).default('info'))
    .action((flags: RunFlags) => run(program, flags))
  addInstallationFlags(command, program)
  addSettingFlags(command, operators, { fromEnvironment: true })
}

async function run(program: Program, flags: RunFlags): Promise<void> {
  const inPod = isInPod(process.env)
  const {
    healthProbeBindAddress: probes = inPod && { port: 8081 },
    metricsBindAddress: metrics = inPod && { port: 8443 },
    webhookBindAddress: webhooks = { host: inPod ? undefined : '127.0.0.1', port: 9443 },
  } = flags
  const stop = new AbortController()
  for (const name of ['SIGINT', 'SIGTERM']) {
    // A second signal does not wait for the graceful stop.
    process.on(name, () => (stop.signal.aborted ? process.exit(1) : stop.abort()))
  }
  const log = createLogger(flags.logLevel)
  const { controllers, notices } = configure(program.operators, flags)
  const chosen = program.operators.filter(({ name }) => flags.operators?.includes(name) ?? true)
  for (const notice of [...notices, ...ignoredVariables(chosen, process.env)])
    log.warn({ notice }, 'a setting has no effect')
  const connection = { ...(await connect(flags, process.env)), program: program.name }
  await runControllers(controllers, {
    connection,
    election: electionOf(program, flags, connection.namespace),
    installation: await installationOf(program, flags, connection),
    oldLeaseNamespaces: flags.oldLeaseNamespace,
    log,
    signal: stop.signal,
    workers: flags.maxConcurrentReconciles,
    concurrentUpgrades: flags.maxConcurrentUpgrades,
    probes: probes || undefined,
    metrics: metrics
      ? { ...metrics, secure: flags.metricsSecure ?? !LOOPBACK.includes(metrics.host ?? '') }
      : undefined,
    webhooks: webhooks || undefined,
    trustAuthors: flags.trustAuthors,
  })
}

function parseAddress(value: string): Address | false {
  if (value === '0') return false
  const [, host, port] = /^\[?(.*?)\]?:(\d{1,5})$/.exec(value) ?? []
  if (!port || Number(port) > 65535) throw new InvalidArgumentError('Write it as HOST:PORT, :PORT or 0.')
  return { host: host || undefined, port: Number(port) }
}
