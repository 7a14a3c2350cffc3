import { writeFileSync } from 'node:fs'
import { cpus, totalmem } from 'node:os'
import { Command, Option } from 'commander'
import { positiveInteger } from '../src/cli/flags.ts'
import { ANSWER_IS_NO, COULD_NOT_RUN, print, tell } from '../src/cli/output.ts'
import { messageOf } from '../src/kube/errors.ts'
import { KUBERNETES_VERSION } from '../src/sandbox/releases.ts'
import { drawChart } from './chart.ts'
import { readPeers } from './peers.ts'
import { planTrials, SCENARIOS, type Scenario, type Trial } from './plan.ts'
import { Results } from './results.ts'
import { formatNumber, Summary } from './summary.ts'
import { judge } from './targets.ts'

interface Flags {
  only: Scenario[]
  contenders?: string[]
  collectors: number
  lokistacks: number
  dashboards: number
  unrelated: number
  pods: number
  fleet: number
  scale: number
  neighbour: number
  churnMinutes: number
  idleSeconds: number
  rounds: number
  peers?: string
  results?: string
  chart?: string
}

async function bench(flags: Flags): Promise<void> {
  const { collectors, lokistacks, dashboards, pods, fleet, scale, neighbour, idleSeconds, rounds } = flags
  const tenth = Math.ceil(collectors / 10)
  const sizes = {
    collectors,
    lokistacks,
    dashboards,
    tenth,
    memory: flags.unrelated,
    pods,
    fleet,
    scale,
    neighbour,
    churn: flags.churnMinutes,
  }
  const peers = flags.peers ? await readPeers(flags.peers) : []
  const results = new Results(flags.results)
  const trials = planTrials(flags.only, { sizes, idleSeconds, rounds, peers })
  for (const trial of trials) if (flags.contenders?.includes(trial.contender) ?? true) await run(trial, results)

  const summary = new Summary(results, sizes)
  const rows = judge(summary)
  const hardware = `${cpus().length} × ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB`
  print(`${hardware}, Node ${process.versions.node}, Kubernetes ${KUBERNETES_VERSION}\n`)
  print('| Measure | Keelson | Target | Verdict |\n|---|---|---|---|')
  for (const { measure, figure, target, verdict } of rows) print(`| ${measure} | ${figure} | ${target} | ${verdict} |`)
  if (flags.chart) writeFileSync(flags.chart, drawChart(summary))
  if (rows.some(({ verdict }) => verdict === 'MISSED')) process.exitCode = ANSWER_IS_NO
}

async function run({ measure, ...trial }: Trial, results: Results): Promise<void> {
  if (results.matching(trial).length > 0) return
  tell(`Round ${trial.round}, ${trial.scenario} (${trial.size}), ${trial.contender}`)
  const figures = await measure()
  results.add({ ...trial, figures })
  const told = Object.entries(figures).map(([name, value]) => `${name} ${formatNumber(value)}`)
  tell(`  ${told.join(', ')}`)
}

await new Command('npm run bench --')
  .description('Measures Keelson against its targets, on a fresh sandbox for each run. Exits with 1 if one is missed.')
  .addOption(new Option('--only <scenarios...>', 'what to measure').choices(SCENARIOS).default(SCENARIOS, 'all'))
  .option(
    '--contenders <names...>',
    'whom to measure: keelson, keelson-no-webhooks, floor, peers, the name of one, or a flood (default: all)',
  )
  .option('--collectors <count>', 'how many to time', positiveInteger, 500)
  .option('--lokistacks <count>', 'how many to time', positiveInteger, 50)
  .option('--dashboards <count>', 'how many to time', positiveInteger, 1000)
  .option('--pods <count>', 'how many to time', positiveInteger, 1500)
  .option('--scale <count>', 'collectors, dashboards and rules in all, for "scale"', positiveInteger, 10_000)
  .option('--unrelated <count>', 'Secrets, ConfigMaps and pods in all, for "memory"', positiveInteger, 10_000)
  .option('--fleet <count>', 'collectors for peak memory, idling, repair and restart', positiveInteger, 1000)
  .option('--neighbour <count>', 'dashboards of 1 MiB in a flood. The other floods go by this', positiveInteger, 100)
  .option('--churn-minutes <minutes>', 'how long "churn" lasts', positiveInteger, 20)
  .option('--idle-seconds <seconds>', 'how long an operator is left alone', positiveInteger, 20)
  .option('--rounds <count>', 'runs of which the median is taken', positiveInteger, 3)
  .option('--peers <file>', 'other operators to measure, as docs/performance.md describes')
  .option('--results <file>', 'keeps each run as a line of JSON. Runs that it has already are not repeated')
  .option('--chart <file>', 'draws the comparisons as SVG')
  .exitOverride(({ exitCode }) => process.exit(exitCode && COULD_NOT_RUN))
  .action(bench)
  .parseAsync()
  .catch((error: unknown) => {
    tell(`error: ${messageOf(error)}`)
    // What was waiting for a peer that has died would wait on.
    process.exit(COULD_NOT_RUN)
  })
