import { Command } from 'commander'
import { startRig } from '../faults/rig.ts'
import { growingResources, tryGrowing } from './growth.ts'
import { generateResource } from './resources.ts'
import { tryInSandbox } from './sandbox.ts'
import { tryOffline } from './trial.ts'

const { seed, from, count, show, growth, sandbox } = new Command('npm run fuzz --')
  .option('--seed <number>', 'chooses the resources', Number, 1)
  .option('--from <number>', 'the first of them', Number, 0)
  .option('--count <number>', 'how many', Number, 20_000)
  .option('--show', 'prints each resource')
  .option('--sandbox', 'sends them to a sandbox, with a running operator')
  .option('--growth [pattern]', 'grows each field, or those that match, to find time that is not linear')
  .parse()
  .opts()

let faults = 0
const known = new Set()

/** Each kind of fault is printed once. */
function report(what, { message, stack }, again) {
  faults++
  const place = stack?.split('\n').find((line) => line.includes('/src/'))
  const kind = place ?? `${what} ${message.replace(/\d+/g, '').slice(0, 80)}`
  if (known.has(kind)) return
  known.add(kind)
  console.log(
    [`FAULT ${what}: ${message.slice(0, 400)}`, place, again && `    To repeat: npm run fuzz -- ${again}`]
      .filter(Boolean)
      .join('\n'),
  )
}

async function generate() {
  let [accepted, slowest] = [0, { ms: 0 }]
  for (let index = from; index < from + count; index++) {
    const resource = generateResource(seed, index)
    if (show) console.log(JSON.stringify(resource))
    const startedAt = performance.now()
    const result = await tryOffline(resource)
    const ms = Math.round(performance.now() - startedAt)
    if (ms > slowest.ms) slowest = { ms, index, kind: resource.kind }
    if (result.accepted) accepted++
    if (result.fault) report(resource.kind, result.fault, `--seed ${seed} --from ${index} --count 1 --show`)
  }
  console.log(`Seed ${seed}: ${count} resources, ${accepted} accepted, ${faults} faults`)
  console.log(`The slowest was number ${slowest.index}, a ${slowest.kind}, with ${slowest.ms} ms`)
}

async function send() {
  const resources = Array.from({ length: count }, (_, offset) => [from + offset, generateResource(seed, from + offset)])
  let stored = 0
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(2))
  const rig = await startRig({ isForOneRun: true })
  const { problems } = await tryInSandbox(rig, resources, (index, result) => {
    const [, resource] = resources[index - from]
    if (show) console.log(JSON.stringify(resource))
    if (result.stored) stored++
    if (result.fault) report(resource.kind, result.fault, `--sandbox --seed ${seed} --from ${index} --count 1 --show`)
  }).finally(() => rig.stop())
  for (const message of problems) report('in the sandbox', { message })
  console.log(`Seed ${seed}: ${count} resources, ${stored} stored, ${faults} faults`)
}

async function grow(pattern) {
  const cases = [...growingResources()].filter(({ name }) => pattern.test(name)).slice(from, from + count)
  for (const growing of cases) {
    const { fault, accepted, bytes, ms } = await tryGrowing(growing)
    const what = `${growing.name}, ${ms} ms for ${bytes / 1000} kB`
    if (show) console.log(`${what}, ${accepted ? 'accepted' : 'refused'}`)
    if (fault) report(what, fault)
  }
  console.log(`${cases.length} ways to grow, ${faults} faults`)
}

if (growth) await grow(RegExp(growth === true ? '' : growth))
else await (sandbox ? send() : generate())
process.exitCode = Math.min(faults, 1)
