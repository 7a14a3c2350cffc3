import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, expect, it, vi } from 'vitest'
import { serve, tarball } from '../../../../../test/support/grafana.ts'
import { temporaryDir } from '../../../../../test/support/process.ts'
import { ProcessGroup } from '../../../../sandbox/processes.ts'
import { provideTool } from '../../../../sandbox/programs.ts'
import { evaluate } from './evaluate.ts'
import { LIMITS } from './evaluator.ts'
import { importsOf } from './imports.ts'

const { signal } = new AbortController()
const files = temporaryDir()
const grafonnet = join(files.path, 'library.tar.gz')
const LIBRARY = {
  'top/grafonnet/grafana.libsonnet': "{ version: import 'version.libsonnet' }",
  'top/grafonnet/version.libsonnet': '6',
  'top/grafonnet-7.0/grafana.libsonnet': '{ version: 7 }',
}

beforeAll(async () => {
  const processes = new ProcessGroup()
  const { PATH } = await provideTool('jsonnet', { env: process.env, processes, progress() {}, signal }).finally(() =>
    processes.stop(),
  )
  vi.stubEnv('PATH', PATH)
  writeFileSync(grafonnet, await tarball(LIBRARY))
}, 300_000)
afterAll(() => {
  vi.unstubAllEnvs()
  files.remove()
})

const run = async (input, options) =>
  JSON.parse(
    await evaluate(
      { input: { variables: [], ...input }, secrets: [], path: ['spec'] },
      { grafonnet, ...options },
      signal,
    ),
  )
const project = async (texts, jPath) => ({
  jsonnetLib: { fileName: 'main.jsonnet', jPath, gzipJsonnetProject: (await tarball(texts)).toString('base64') },
})

it('finds grafonnet-lib by each of its usual paths', async () => {
  const paths = ['', 'grafonnet/', 'github.com/grafana/grafonnet-lib/grafonnet/', 'grafonnet-7.0/']
  const jsonnet = `[${paths.map((path) => `(import '${path}grafana.libsonnet').version`)}]`
  expect(await run({ jsonnet })).toEqual([6, 6, 6, 7])
})

it('downloads the library only for a program that needs it, and says so if that fails', async () => {
  const requests = []
  const url = await serve((request, response) => response.writeHead(503).end(String(requests.push(request.url))))
  expect([await run({ jsonnet: '1' }, { grafonnet: url }), requests]).toEqual([1, []])
  await expect(run({ jsonnet: "import 'grafana.libsonnet'" }, { grafonnet: url })).rejects.toThrow(
    /grafonnet-lib cannot be had: .*503/,
  )
})

it('passes variables as text, and takes files as editors save them', async () => {
  const value = '"é"\r\n-J /'
  const texts = {
    'main.jsonnet': "\uFEFF[import 'a/b.libsonnet',\r\nstd.extVar('a b')]",
    'a/b.libsonnet': "import '../c.json'",
    'c.json': '3',
  }
  expect(await run({ ...(await project(texts)), variables: [['a b', value]] })).toEqual([3, value])
})

it.each([
  `importstr '${grafonnet}'`,
  "import '../x.json'",
  "importbin /* a */ # b\n // c\n@'a/../../x'",
  'importstr "\\u002fx"',
  'importstr "\\/x"',
  `importstr ${' '.repeat(5000)} '/x'`,
  `importstr /* ${'*'.repeat(5000)} */ '/x'`,
  `importstr '${'./'.repeat(3000)}../x'`,
])('refuses an import from outside the project (%#)', async (jsonnet) => {
  await expect(run({ jsonnet })).rejects.toThrow(/main.jsonnet, line 1: an import (leads out|needs its path)/)
  await expect(run(await project({ 'main.jsonnet': "import 'b.txt'", 'b.txt': jsonnet }))).rejects.toThrow(
    'b.txt, line 1',
  )
})

it('does not take the word in a text for an import', () => {
  expect(importsOf('a', "{ title: 'Data import', help: 'import data from /tmp', important: '/x' }")).toEqual([
    ', help: ',
  ])
})

it('refuses a project that leads outside, or is none', async () => {
  await expect(run(await project({ 'main.jsonnet': '1' }, ['../..']))).rejects.toThrow('jPath leads out')
  await expect(run(await project({ 'main.jsonnet': '1', '../x': '1' }))).rejects.toThrow('is outside the project')
  await expect(run(await project({ 'other.jsonnet': '1' }))).rejects.toThrow('has no file main.jsonnet')
  await expect(run({ jsonnetLib: { fileName: 'a', gzipJsonnetProject: 'AAAA' } })).rejects.toThrow(
    'is not a whole .tar.gz',
  )
})

it('stops a program at its limits', async () => {
  const endless = 'local f(n) = if n == 0 then 1 else f(n - 1) + f(n - 1); f(60)'
  await expect(run({ jsonnet: endless }, { limits: { ...LIMITS, seconds: 0.3 } })).rejects.toThrow(
    'longer than the limit of 0.3 s',
  )
  const greedy = 'std.length(std.makeArray(5e6, function(n) n))'
  await expect(run({ jsonnet: greedy })).rejects.toThrow('the limit of 192 MiB of memory')
})

it('says that there is no evaluator', async () => {
  const { PATH } = process.env
  vi.stubEnv('PATH', files.path)
  await expect(run({ jsonnet: '1' })).rejects.toThrow('there is no jsonnet on PATH')
  vi.stubEnv('PATH', PATH)
})
