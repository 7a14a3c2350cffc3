import { readdirSync } from 'node:fs'
import { CommanderError } from 'commander'
import { messageOf } from '../../src/kube/errors.ts'
import { parseOptions } from './options.ts'
import { exitCodeOf, formatResult, formatTotals } from './report.ts'
import { connectRig } from './rig.ts'
import { runScenario } from './run.ts'

const FOLDER = new URL('scenarios/', import.meta.url)

/** Each file is one scenario, and is named for it. */
function loadScenarios() {
  const load = async (file) => ({ name: file.replace(/\.ts$/, ''), ...(await import(new URL(file, FOLDER))).default })
  return Promise.all(readdirSync(FOLDER).sort().map(load))
}

async function main() {
  const options = parseOptions(process.argv)
  const scenarios = await loadScenarios()
  const chosen = scenarios.filter(({ name }) => options.only.test(name))
  if (chosen.length === 0) throw new Error(`--only matches none of ${scenarios.map(({ name }) => name).join(', ')}`)
  const rig = await connectRig(options)
  const results = []
  for (const scenario of chosen) {
    console.error(`${scenario.name}: ${scenario.shows}`)
    results.push(await runScenario(rig, scenario))
    console.log(formatResult(results.at(-1)))
  }
  await rig.client.close()
  console.log(`\n${formatTotals(results)}`)
  return exitCodeOf(results)
}

try {
  process.exitCode = await main()
} catch (error) {
  if (!(error instanceof CommanderError)) console.error(`error: ${messageOf(error)}`)
  process.exitCode = error.exitCode === 0 ? 0 : 2
}
