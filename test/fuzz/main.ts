import { Command } from 'commander'
import { tryGenerated } from './trial.ts'

const { seed, from, count, show } = new Command('npm run fuzz --')
  .option('--seed <number>', 'chooses the resources', Number, 1)
  .option('--from <number>', 'the first of them', Number, 0)
  .option('--count <number>', 'how many', Number, 20_000)
  .option('--show', 'prints each resource')
  .parse()
  .opts()

const totals = { accepted: 0, faults: 0, slowest: { ms: 0 } }
const known = new Set()

for (let index = from; index < from + count; index++) {
  const startedAt = performance.now()
  const { resource, accepted, fault } = await tryGenerated(seed, index)
  const ms = Math.round(performance.now() - startedAt)
  if (show) console.log(JSON.stringify(resource))
  if (ms > totals.slowest.ms) totals.slowest = { ms, index, kind: resource.kind }
  if (accepted) totals.accepted++
  if (!fault) continue
  totals.faults++
  const place = fault.stack.split('\n').find((line) => line.includes('/src/'))
  if (known.has(place)) continue
  known.add(place)
  console.log(`FAULT ${resource.kind}: ${fault.message.slice(0, 200)}\n${place}`)
  console.log(`    To repeat: npm run fuzz -- --seed ${seed} --from ${index} --count 1 --show`)
}

const { accepted, faults, slowest } = totals
console.log(`Seed ${seed}: ${count} resources, ${accepted} accepted, ${faults} faults`)
console.log(`The slowest was number ${slowest.index}, a ${slowest.kind}, with ${slowest.ms} ms`)
process.exitCode = Math.min(faults, 1)
