// What `npm run e2e` promises before it touches a cluster, and how it counts. Its scenarios need real pods.
import { readdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, expect, it, vi } from 'vitest'
import { toYaml } from '../src/kube/yaml.ts'
import { IMAGES } from './e2e/images.ts'
import { parseOptions } from './e2e/options.ts'
import { exitCodeOf, formatTotals, NotRun } from './e2e/report.ts'
import { connectRig } from './e2e/rig.ts'
import { runScenario } from './e2e/run.ts'
import { launch, ROOT, temporaryDir } from './support/process.ts'

const dir = temporaryDir()
afterAll(dir.remove)

const KUBECONFIG = join(dir.path, 'kubeconfig')
const clusters = [{ name: 'mine', cluster: { server: 'https://127.0.0.1:1' } }]
const contexts = [{ name: 'mine', context: { cluster: 'mine' } }]
writeFileSync(KUBECONFIG, toYaml({ clusters, contexts, 'current-context': 'mine' }))

it('exits with 2 without --context, though there is a current context', async () => {
  const command = ['--import=tsx', 'test/e2e/main.ts']
  const { code, stderr } = await launch(process.execPath, command, { env: { ...process.env, KUBECONFIG } }).ended
  expect([code, stderr]).toEqual([2, expect.stringContaining('--context')])
})

it.each([
  ['', '--context needs a name'],
  ['other', 'has no context named "other"'],
])('does not fall back from the context "%s" to the current one', async (context, message) => {
  vi.spyOn(process.stderr, 'write').mockReturnValue(true)
  const connect = async () =>
    connectRig(parseOptions(['node', 'e2e', `--context=${context}`, `--kubeconfig=${KUBECONFIG}`]))
  await expect(connect()).rejects.toThrow(message)
})

it('never counts a scenario that was not run as a pass', async () => {
  const rig = { options: {}, requireImages: () => Promise.reject(new NotRun('there is no such image')) }
  const result = await runScenario(rig, { name: 'grafana', images: [] })
  expect(result).toMatchObject({ outcome: 'not run', reason: 'there is no such image' })
  const [passed, failed] = [{ outcome: 'passed' }, { outcome: 'failed' }]
  expect(formatTotals([passed, result])).toBe('1 passed, 0 failed, 1 not run')
  expect([[passed], [passed, result], [result, failed]].map(exitCodeOf)).toEqual([0, 2, 1])
})

it.each(readdirSync(join(ROOT, 'test/e2e/scenarios')))('%s loads, and has a flag for each image', async (file) => {
  const { default: scenario } = await import(join(ROOT, 'test/e2e/scenarios', file))
  expect(scenario).toMatchObject({ shows: expect.any(String), run: expect.any(Function) })
  expect(Object.keys(IMAGES)).toEqual(expect.arrayContaining(scenario.images))
})
