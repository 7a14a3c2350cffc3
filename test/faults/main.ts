import { mkdtempSync, writeFileSync } from 'node:fs'
import { availableParallelism, tmpdir } from 'node:os'
import { join } from 'node:path'
import { Command } from 'commander'
import pLimit from 'p-limit'
import { LIMITS, mixtures, SCENARIOS } from './catalogue.ts'
import { diceFor } from './dice.ts'
import { killAfterWrite } from './faults/kills.ts'
import { Meeting } from './meeting.ts'
import { startRig } from './rig.ts'
import { Run } from './run.ts'
import { stepsOf } from './steps.ts'

const { seed, only, apart, lanes } = new Command('npm run faults --')
  .option('--seed <number>', 'chooses the changes, and where faults strike', Number, 1)
  .option('--only <pattern>', 'a regular expression for the runs, named SCENARIO/FAULTS', (text) => RegExp(text), /./)
  .option('--apart', 'a run of its own for each fault, and for a kill after each write')
  .option('--lanes <number>', 'busy runs at once', Number, 2 * availableParallelism())
  .parse()
  .opts()

/** More than any step has. */
const MOST_WRITES = 200

/** What a limit's `attempt` is given in each of its trials, unless it has `sides` of its own. */
const SIDES = { under: false, over: true }

const startedAt = performance.now()
const inLane = pLimit(lanes)
const totals = { runs: 0, divergences: 0, strikes: new Map() }
let logs

function report(name, { problems, tallies = [], writes, peakMiB, seconds, log }) {
  const struck = tallies.length > 0 ? `${tallies.map(({ strikes }) => strikes).join('+')} strikes, ` : ''
  const figures = `${peakMiB ? `${peakMiB} MiB` : `${struck}${writes} writes`}, ${Math.round(seconds)} s`
  console.log(`${problems.length > 0 ? 'DIVERGED' : 'ok      '} ${name}: ${figures}`)
  totals.runs++
  for (const { name, strikes } of tallies) {
    const fault = name.replace(/-\d+$/, '-N')
    totals.strikes.set(fault, (totals.strikes.get(fault) ?? 0) + strikes)
  }
  if (problems.length === 0) return
  totals.divergences++
  logs ??= mkdtempSync(join(tmpdir(), 'keelson-faults-'))
  const file = join(logs, `${name.replace('/', '-')}.log`)
  writeFileSync(file, log)
  const again = `npm run faults -- --seed ${seed}${apart ? ' --apart' : ''} --only '^${name}$'`
  for (const line of [...problems, `The operator's log: ${file}`, `To repeat: ${again}`]) console.log(`  ${line}`)
}

const nameOf = ({ scenario, faults }) => `${scenario.name}/${faults.map(({ name }) => name).join() || 'undisturbed'}`

async function perform(run) {
  const result = await new Run({ seed, steps: stepsOf(run.scenario, seed), ...run }).perform()
  report(nameOf(run), result)
  return result
}

/** @param writes the most that one of its steps takes */
function chosenRuns(scenario, writes) {
  const kills = Array.from({ length: writes }, (_, index) => killAfterWrite(index + 1))
  // Every scenario's first step has more writes than this.
  const mixed = mixtures(scenario, killAfterWrite(1 + diceFor(seed, scenario.name, 'kill').below(10)))
  const lists = apart ? [...mixtures(scenario, []).flat(2), ...kills].map((fault) => [fault]) : mixed
  return lists
    .map((faults, rank) => ({ scenario, rank, faults: faults.filter((fault) => fault.appliesTo?.(scenario) ?? true) }))
    .filter((run) => run.faults.length > 0 && only.test(nameOf(run)))
}

/** Does the undisturbed runs, and gives the others. */
async function plan(rig, scenarios, inLane) {
  const planFor = async (scenario) => {
    const { problems, outcomes: reference } = await inLane(() => perform({ rig, scenario, faults: [] }))
    if (problems.length > 0) return []
    return chosenRuns(scenario, Math.max(...reference.map(({ writes }) => writes))).map((run) => ({
      ...run,
      rig,
      reference,
    }))
  }
  return (await Promise.all(scenarios.map(planFor))).flat().sort((a, b) => a.rank - b.rank)
}

const has = ({ faults }, trait) => faults.some((fault) => fault[trait])

function runSideBySide(runs) {
  return Promise.all(runs.map((run) => (has(run, 'mostlyWaits') ? perform(run) : inLane(() => perform(run)))))
}

async function runTogether(runs) {
  for (const rank of new Set(runs.map((run) => run.rank))) {
    const group = runs.filter((run) => run.rank === rank)
    const meeting = new Meeting(group.length)
    await Promise.all(group.map((run) => perform({ ...run, meeting })))
  }
}

async function runInTurn(rig, scenarios) {
  for (const run of await plan(rig, scenarios, pLimit(1))) await perform(run)
}

async function attempt(rig, { limit, side, name }) {
  report(name, await limit.attempt(rig, side))
}

function runLimits(rig, trials) {
  // One at a time, since each may take a gibibyte.
  const inTurn = pLimit(1)
  return Promise.all(
    trials.map((trial) => (trial.limit.mostlyWaits ? attempt(rig, trial) : inTurn(attempt, rig, trial))),
  )
}

async function runShared(rig, scenarios, trials) {
  const [withWebhooks, others] = [true, undefined].map((wanted) =>
    scenarios.filter((one) => one.hasWebhooks === wanted),
  )
  const runs = await plan(rig, others, inLane)
  await runTogether(runs.filter((run) => has(run, 'together')))
  await Promise.all([runSideBySide(runs.filter((run) => !has(run, 'together'))), runLimits(rig, trials)])
  await runInTurn(rig, withWebhooks)
}

async function withRig(options, use) {
  const rig = await startRig(options)
  await use(rig).finally(() => rig.stop())
}

const scenarios = SCENARIOS.filter(
  (scenario) => only.test(nameOf({ scenario, faults: [] })) || chosenRuns(scenario, MOST_WRITES).length > 0,
)
const trials = LIMITS.flatMap((limit) =>
  Object.entries(limit.sides ?? SIDES).map(([key, side]) => ({ limit, side, name: `limit/${limit.name}-${key}` })),
).filter(({ name }) => only.test(name))
const shared = trials.filter(({ side }) => !side.fillsEtcd)

for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(2))
if (scenarios.length + shared.length > 0) await withRig({}, (rig) => runShared(rig, scenarios, shared))
for (const trial of trials.filter(({ side }) => side.fillsEtcd))
  await withRig({ isForOneRun: true }, (rig) => attempt(rig, trial))
const minutes = ((performance.now() - startedAt) / 60_000).toFixed(1)
console.log(`\nStrikes: ${[...totals.strikes].map(([fault, count]) => `${fault} ${count}`).join(', ') || 'none'}`)
console.log(`Seed ${seed}: ${totals.runs} runs, ${totals.divergences} divergences, ${minutes} minutes`)
process.exitCode = totals.runs === 0 ? 2 : Math.min(totals.divergences, 1)
