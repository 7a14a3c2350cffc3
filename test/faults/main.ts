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
  const mixed = mixtures(killAfterWrite(1 + diceFor(seed, scenario.name, 'kill').below(10)))
  const lists = apart ? [...mixtures([]).flat(2), ...kills].map((fault) => [fault]) : mixed
  return lists
    .map((faults, rank) => ({ scenario, rank, faults: faults.filter((fault) => fault.appliesTo?.(scenario) ?? true) }))
    .filter((run) => run.faults.length > 0 && only.test(nameOf(run)))
}

/** Does the undisturbed runs, and gives the others. */
async function plan(rig) {
  const isNeeded = (scenario) =>
    only.test(nameOf({ scenario, faults: [] })) || chosenRuns(scenario, MOST_WRITES).length > 0
  const planFor = async (scenario) => {
    const { problems, outcomes: reference } = await inLane(() => perform({ rig, scenario, faults: [] }))
    if (problems.length > 0) return []
    return chosenRuns(scenario, Math.max(...reference.map(({ writes }) => writes))).map((run) => ({
      ...run,
      rig,
      reference,
    }))
  }
  return (await Promise.all(SCENARIOS.filter(isNeeded).map(planFor))).flat().sort((a, b) => a.rank - b.rank)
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

function runLimits(rig) {
  const trials = LIMITS.flatMap((limit) =>
    Object.keys(limit.sides ?? SIDES).map((side) => ({ limit, side, name: `limit/${limit.name}-${side}` })),
  ).filter(({ name }) => only.test(name))
  // One at a time, since each may take a gibibyte.
  const inTurn = pLimit(1)
  const attempt = async ({ limit, side, name }) => report(name, await limit.attempt(rig, (limit.sides ?? SIDES)[side]))
  return Promise.all(trials.map((trial) => (trial.limit.mostlyWaits ? attempt(trial) : inTurn(attempt, trial))))
}

for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(2))
const rig = await startRig()
try {
  const runs = await plan(rig)
  await runTogether(runs.filter((run) => has(run, 'together')))
  await Promise.all([runSideBySide(runs.filter((run) => !has(run, 'together'))), runLimits(rig)])
} finally {
  await rig.stop()
}
const minutes = ((performance.now() - startedAt) / 60_000).toFixed(1)
console.log(`\nStrikes: ${[...totals.strikes].map(([fault, count]) => `${fault} ${count}`).join(', ') || 'none'}`)
console.log(`Seed ${seed}: ${totals.runs} runs, ${totals.divergences} divergences, ${minutes} minutes`)
process.exitCode = totals.runs === 0 ? 2 : Math.min(totals.divergences, 1)
