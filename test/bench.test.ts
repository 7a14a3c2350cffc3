import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it, onTestFinished } from 'vitest'
import { jsonLines } from './support/cluster.ts'
import { launch, temporaryDir } from './support/process.ts'

it('carries on from earlier results, and judges the medians', async () => {
  const { path, remove } = temporaryDir()
  onTestFinished(remove)
  const [results, chart] = [join(path, 'results.jsonl'), join(path, 'chart.svg')]
  const earlier = [0.003, 0.001, 900].map((seconds, index) => {
    const run = { scenario: 'collectors', contender: 'floor', size: 2, round: index + 1, figures: { seconds } }
    return `${JSON.stringify(run)}\n`
  })
  writeFileSync(results, earlier.join(''))

  const flags = ['--only=collectors', '--collectors=2', '--rounds=1', `--results=${results}`, `--chart=${chart}`]
  const { code, stdout, stderr } = await launch(process.execPath, ['--import=tsx', 'bench/main.ts', ...flags]).ended

  expect(code, stderr).toBe(1)
  expect(stdout).toMatch(/2 collectors: time, against the floor .*, 0\.003 s\) .* MISSED/)
  expect(stdout).toMatch(/2 collectors: writes beyond one a child.* met /)
  expect(jsonLines(readFileSync(results, 'utf8')).slice(3)).toMatchObject([
    { contender: 'keelson-no-webhooks', round: 1 },
    { contender: 'keelson', round: 1 },
  ])
  expect(readFileSync(chart, 'utf8')).toContain('>keelson</text>')
})

it('hands a fleet of three kinds from leader to standby and back with no write', async () => {
  const flags = ['--only=scale', '--scale=10', '--rounds=1']
  const { stdout, stderr } = await launch(process.execPath, ['--import=tsx', 'bench/main.ts', ...flags]).ended

  expect(stdout, stderr).toContain('| 10 resources: writes after a restart | 0 | 0 | met |')
})

it('times pods with the webhook and without', async () => {
  const flags = ['--only=pods', '--pods=10', '--rounds=1']
  const { stderr } = await launch(process.execPath, ['--import=tsx', 'bench/main.ts', ...flags]).ended

  const timed = [...stderr.matchAll(/pods \(10\), (\S+)\n {2}medianMs [\d.,]+, p99Ms /g)]
  expect(timed.map(([, contender]) => contender).sort(), stderr).toEqual(['floor', 'keelson'])
})
