import { spawnSync } from 'node:child_process'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { build } from 'esbuild'
import { afterEach, describe, expect, it, onTestFinished, vi } from 'vitest'
import { applyPatches } from './patch.ts'

const signal = new AbortController().signal
const patch = (scripts, env = {}, object = { spec: { title: 'old' } }) => applyPatches(object, scripts, env, signal)
const failure = (scripts, env) => patch(scripts, env).then(expect.unreachable, (error) => error)
const ENDLESS = 'until(false; .)'

afterEach(() => {
  vi.useRealTimers()
  vi.unstubAllEnvs()
})

describe('results', () => {
  it('feeds each script the result of the one before', async () => {
    expect(await patch(['.spec.title = "new"', '.spec.copy = .spec.title'])).toEqual({
      spec: { title: 'new', copy: 'new' },
    })
  })

  it.each([
    ['the last of several outputs', '{n: (1, 2)}', { n: 2 }],
    ['the object itself after no output', 'select(.absent)', { spec: { title: 'old' } }],
    ['what came before a halt', '{n: 1}, halt, {n: 2}', { n: 1 }],
    ['a script with a BOM, CRLF and a last comment', '\uFEFFdef n: 1;\r\n{n: n} # one \\', { n: 1 }],
    ['a script that starts like a flag', '-1 | {n: .}', { n: -1 }],
    ['regular expressions and any text', '{n: (.spec.title | sub("o"; "ö😀"))}', { n: 'ö😀ld' }],
  ])('takes %s', async (_name, script, expected) => {
    expect(await patch([script])).toEqual(expected)
  })
})

describe('what a script sees', () => {
  it('is the given variables and none of the process', async () => {
    vi.stubEnv('OPERATOR_TOKEN', 'ours')
    const env = { NAME: 'a "b" \\(c)\n' }
    expect(await patch(['{a: env, b: $ENV, file: input_filename, more: [inputs], args: $ARGS}'], env)).toEqual({
      a: env,
      b: env,
      file: null,
      more: [],
      args: { positional: [], named: {} },
    })
  })

  it.each([
    'import "package" as $file {search: "./"}; {file: $file}',
    `import "package" as $file {search: ${JSON.stringify(process.cwd())}}; {file: $file}`,
    'include "package"; .',
    '{file: ("package" | modulemeta)}',
  ])('is no file: %s', async (script) => {
    expect((await failure([script])).message).toContain('module not found')
  })
})

describe('failures', () => {
  it.each([
    ['.a = -', 'does not compile: syntax error, unexpected end of file at line 1, column 6'],
    ['.) | (.', 'does not compile'],
    ['$__prog_args', 'is not defined'],
    ['module {}; .', 'must be a plain filter'],
    ['.spec.title', 'must give an object, but gives a value of type string'],
    ['null, .', 'of type null'],
    ['.spec.title.x', 'failed: Cannot index string with'],
    ['"no title" | halt_error', 'failed: no title'],
    ['error(null)', 'failed: null'],
    ['{a: ("x" * 5000000)}', 'larger than the limit of 4 MiB'],
    ['reduce range(200) as $i ({}; {a: .})', 'limit of 200 levels'],
    ['reduce range(20000) as $i ({}; {a: .})', /recursed too deeply|limit of 200 levels/],
    ['{a: ("x" * 100000000 | length)}', 'limit of 64 MiB of memory'],
    ['def f: [f]; f', 'limit of 64 MiB of memory'],
  ])('names the script and the cause: %s', async (script, message) => {
    const error = await failure(['.', script])
    expect(error).toMatchObject({ reason: 'InvalidPatch', problems: [{ path: ['spec', 'patch', 'scripts', 1] }] })
    expect(error.message).toMatch(message)
  })

  it('refuses a long script', async () => {
    expect((await failure([`.${' '.repeat(65_536)}`])).message).toContain('limit of 64 KiB')
  })

  it.each([['error(env.KEY)'], ['env.KEY + 1'], ['env.KEY | @base64 | halt_error'], ['.a = env.KEY', '.a | tonumber']])(
    'quotes no value: %s',
    async (...scripts) => {
      const { message } = await failure(scripts, { KEY: 'plum-42-and-a-long-tail-that-jq-would-cut' })
      expect(message).toContain('withheld')
      expect(message).not.toMatch(/plum|cGx1b/)
    },
  )

  it('stops an endless script at the time limit, and serves others meanwhile', async () => {
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] })
    let error
    failure([ENDLESS]).then((found) => {
      error = found
    })
    expect(await patch(['{n: 1}'])).toEqual({ n: 1 })
    await vi.waitFor(
      () => {
        vi.advanceTimersByTime(5000)
        expect(error?.message).toBe(
          'spec.patch.scripts[0]: was stopped: the scripts together ran past the limit of 5 s',
        )
      },
      { timeout: 30_000 },
    )
    vi.runAllTimers()
  })

  it('gives up with the signal, whether running or waiting', async () => {
    const stop = new AbortController()
    const runs = Array.from({ length: 4 }, () => applyPatches({}, [ENDLESS], {}, stop.signal).catch((error) => error))
    stop.abort('shutting down')
    expect(await Promise.all(runs)).toEqual(Array(4).fill('shutting down'))
    expect(await patch(['{n: 1}'])).toEqual({ n: 1 })
  })
})

it('serves a burst from a bundle with two silent workers, which end when idle', async () => {
  const outdir = mkdtempSync(join(tmpdir(), 'keelson-jq-'))
  onTestFinished(() => rmSync(outdir, { recursive: true }))
  const entryPoints = ['patch.ts', 'jq-worker.js'].map((file) => join(import.meta.dirname, file))
  const banner = { js: "import { createRequire as from } from 'node:module'; const require = from(import.meta.url);" }
  await build({ entryPoints, outdir, banner, bundle: true, splitting: true, format: 'esm', platform: 'node' })
  writeFileSync(join(outdir, 'package.json'), '{"type": "module"}')
  const program = `
    import { once } from 'node:events'
    import { applyPatches } from './patch.js'
    const exits = []
    process.on('worker', (worker) => exits.push(once(worker, 'exit')))
    const { signal } = new AbortController()
    const run = (n, script) => applyPatches({ n }, [script], {}, signal)
    const results = await Promise.all(Array.from({ length: 20 }, (_, n) => run(n, '.n += 1 | debug | stderr')))
    const alive = setInterval(() => {}, 1000)
    await Promise.all(exits)
    clearInterval(alive)
    const workers = exits.length
    process.removeAllListeners('worker')
    const crash = await run(0, 'def f: [f]; f').catch((error) => error.reason)
    await run(0, '.')
    console.log(JSON.stringify({ last: results.at(-1), workers, crash }))`
  const { stdout, stderr, status } = spawnSync(process.execPath, ['--input-type=module', '-e', program], {
    cwd: outdir,
    encoding: 'utf8',
    timeout: 50_000,
  })
  expect({ stderr, status }).toEqual({ stderr: '', status: 0 })
  expect(JSON.parse(stdout)).toEqual({ last: { n: 20 }, workers: 2, crash: 'InvalidPatch' })
})
