/**
 * Checks every example in README.md and docs/. The words after a fence's language, which GitHub does not show, say how:
 *
 *   yaml               Whole objects. They pass `render --strict`, which also sees the Secrets and ConfigMaps of the
 *                      page and the Secrets of examples/, and a dry run on the sandbox
 *   yaml in=KIND       The same, but a document with no `kind` is a merge patch on the first KIND of the page, else of examples/
 *   yaml file=NAME     Also saved under that name for the page's commands. With `invalid`, it has to fail to render
 *   yaml gates         A file for `--config`
 *   logql              A log query, which has to parse
 *   sh                 It parses, and each keelson command and flag, npm script and file of the checkout in it exists.
 *                      Those are checked in inline code too
 *   sh run [exit=N]    It also runs, under `bash -euo pipefail`, after the page's earlier ones. It has examples/, deploy/,
 *                      dist/, `keelson`, `kubectl`, and a namespace that reads as `default`. The sandbox is shared, so
 *                      keep to that namespace: no -A, and no installation
 *   text               The output of the `sh run` block before it, which is repeated until the two agree. `...` stands
 *                      for any text, or alone on a line for any lines. To hide the commands, put their block in <!-- -->
 *   text diagram       A drawing, and no example
 *   json               It parses
 *   ts                 Left to library.test.ts, which type-checks it
 *   ANY from=PATH      An excerpt of that file of the checkout, whatever its indentation
 *
 * Any other block fails, and so does code that is only indented. Each relative link and anchor has to lead somewhere.
 */
import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest'
import { configure } from '../src/cli/flags.ts'
import { ServiceAccount } from '../src/kube/kinds.ts'
import { OPERATORS } from '../src/operators/index.ts'
import { customResourceDefinition } from '../src/runtime/api/crd.ts'
import { watchedHelm } from './support/charts.ts'
import { connectCluster, eventually } from './support/cluster.ts'
import { unknownNames } from './support/docs/commands.ts'
import { CONTROLLERS, objectsOf, renderingProblems } from './support/docs/manifests.ts'
import { manualPages, parsePage, readPage } from './support/docs/pages.ts'
import { matchesShown, openTerminal } from './support/docs/terminal.ts'
import { launch, ROOT } from './support/process.ts'

let cluster
let ns
let helm
beforeAll(async () => {
  cluster = await connectCluster()
  ns = await cluster.namespace()
  helm = await watchedHelm()
  vi.stubEnv('PATH', helm.env.PATH)
  // The shared sandbox runs no Dapr operator.
  for (const { for: kind } of CONTROLLERS.filter((controller) => controller.for.kind.startsWith('Dapr')))
    await cluster.installCrd(customResourceDefinition(kind), kind)
  await ns.until(ServiceAccount, 'default')
})
afterAll(() => helm.remove())

async function checkYaml(block, page) {
  if (block.options.gates) {
    const config = join(helm.dir, 'gates.yaml')
    writeFileSync(config, block.text)
    return expect(configure(OPERATORS, { config }).notices).toEqual([])
  }
  const objects = objectsOf(block, page)
  const problems = await renderingProblems(objects, page)
  if (block.options.invalid) return expect(problems).not.toEqual([])
  expect(problems).toEqual([])
  const items = objects.map((object) => ({ ...object, metadata: { ...object.metadata, namespace: undefined } }))
  await ns.kubectl(['create', '--dry-run=server', '-f', '-'], { apiVersion: 'v1', kind: 'List', items })
}

async function checkLogQuery({ text }, page) {
  const rules = [{ record: 'lines', expr: `count_over_time(${text.trim()} [5m])` }]
  const spec = { tenantID: 'shop', groups: [{ name: 'lines', rules }] }
  const rule = { apiVersion: 'loki.grafana.com/v1', kind: 'RecordingRule', metadata: { name: 'lines' }, spec }
  expect(await renderingProblems([rule], page)).toEqual([])
}

async function checkShell({ text }) {
  expect(await launch('bash', ['-n'], { input: text }).ended).toMatchObject({ code: 0, stderr: '' })
  expect(await unknownNames(text)).toEqual([])
}

function checkText(block, { blocks }) {
  const isOutput = blocks[blocks.indexOf(block) - 1]?.options.run
  expect(isOutput ?? block.options.diagram, 'it needs a block `sh run` before it, or the word `diagram`').toBe(true)
}

function checkExcerpt({ text, options }) {
  const unindented = (lines) => lines.replace(/^ +/gm, '')
  expect(unindented(readFileSync(join(ROOT, options.from), 'utf8'))).toContain(unindented(text))
}

const LANGUAGES = {
  yaml: { check: checkYaml, options: ['in', 'invalid', 'gates'] },
  logql: { check: checkLogQuery },
  sh: { check: checkShell, options: ['run', 'exit'] },
  text: { check: checkText, options: ['diagram'] },
  json: { check: ({ text }) => JSON.parse(text) },
}

async function checkBlock(block, page) {
  if (block.options.from) return checkExcerpt(block)
  const { check, options = [] } = LANGUAGES[block.language] ?? {}
  const isKnown = check && Object.keys(block.options).every((name) => name === 'file' || options.includes(name))
  if (!isKnown) throw new Error('no check is known for this block: see the top of test/docs.test.ts')
  await check(block, page)
}

async function runBlocks({ blocks }) {
  const files = blocks.filter(({ options }) => options.file).map(({ options, text }) => [options.file, text])
  const terminal = await openTerminal(cluster, files)
  try {
    for (const [index, { at, options, text }] of blocks.entries()) {
      if (!options.run) continue
      const next = blocks[index + 1]
      const shown = next?.language === 'text' && !next.options.diagram && !next.options.from ? next.text : undefined
      const attempt = async () => {
        const { code, output } = await terminal.run(text)
        if (shown && !matchesShown(output, shown)) expect(output, at).toBe(shown)
        expect(code, `${at}\n${output}`).toBe(Number(options.exit ?? 0))
      }
      await (shown ? eventually(attempt) : attempt())
    }
  } finally {
    await terminal.close()
  }
}

function brokenLinks(page) {
  const relative = page.links.filter((link) => !/^[a-z]+:/.test(link))
  return relative.filter((link) => {
    const [file, anchor] = link.split('#')
    const path = join(dirname(page.path), file)
    if (!existsSync(join(ROOT, path))) return true
    return anchor !== undefined && !(file ? readPage(path) : page).anchors.includes(anchor)
  })
}

const PAGES = manualPages()

describe.concurrent.each(PAGES.map((page) => [page.path, page]))('%s', (_, page) => {
  it('has no broken link, unfenced code or unknown name', async () => {
    const unknown = await unknownNames(page.spans.join('\n'))
    expect([...brokenLinks(page), ...page.unfenced, ...unknown]).toEqual([])
  })

  for (const block of page.blocks.filter(({ language, options }) => language !== 'ts' || options.from))
    it(`has a sound example at ${block.at}`, () => checkBlock(block, page))

  if (page.blocks.some(({ options }) => options.run))
    it('has commands that do as it says', () => runBlocks(page), 600_000)
})

describe('the checks', () => {
  it.each([
    ['toml', 'a = 1', 'no check is known'],
    ['sh runs', 'true', 'no check is known'],
    ['text', 'all is well', 'it needs a block'],
    ['sh', 'echo "', 'to match object'],
    ['sh', 'keelson stats', 'keelson stats'],
    ['sh', 'cat x | keelson render - --strct', 'keelson render --strct'],
    ['sh', 'npm start -- -f examples -- --fipz', 'keelson run --fipz'],
    ['sh', 'npm run nothing', 'npm run nothing'],
    ['sh', 'kubectl apply -f examples/absent.yaml', 'examples/absent.yaml'],
    ['yaml', 'spec: {}', 'a fragment needs in=KIND'],
    ['yaml in=LokiStack', 'spec: { sise: 1x.pico }', 'to deeply equal []'],
    ['yaml', '{ apiVersion: v1, kind: ConfigMap, metadata: { name: a }, date: {} }', 'unknown field "date"'],
    ['yaml from=examples/stack.yaml', 'size: 9x.huge', 'to contain'],
    ['logql', '{a="b"} |', 'to deeply equal []'],
  ])('refuse %s: %s', async (info, text, message) => {
    const page = parsePage('page.md', `\`\`\`${info}\n${text}\n\`\`\`\n`)
    await expect(checkBlock(page.blocks[0], page)).rejects.toThrow(message)
  })

  it('find a broken link, and indented code', () => {
    const page = parsePage(
      'README.md',
      '# A `b`\n\n[1](#a-b) [2](#c) [3](docs/absent.md) [4](docs/loki.md#no)\n\n    ls\n',
    )
    expect([brokenLinks(page), page.unfenced]).toEqual([['#c', 'docs/absent.md', 'docs/loki.md#no'], ['    ls']])
  })

  it('let only dots stand for other output', () => {
    const shown = ['a ...\n...\nd', 'a b\nc\n...', 'a ...\nd', 'a .\nc\nd', 'a b\nc']
    expect(shown.map((text) => matchesShown('a   b\nc\nd\n', text))).toEqual([true, true, false, false, false])
  })
})
