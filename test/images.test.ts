import { expect, it } from 'vitest'
import { ignoredVariables } from '../src/cli/takeover/translate.ts'
import { isNewerImage } from '../src/kube/images.ts'
import { OPERATORS } from '../src/operators/index.ts'
import { collector, config } from './support/collectors.ts'
import { keelson, ROOT } from './support/process.ts'

const MIRROR = '--image-registry=mirror.test/public'
const lines = async (args, options) => (await keelson(args, { cwd: ROOT, ...options })).stdout.trim().split('\n')
const asInput = (...items) => ({ input: JSON.stringify({ apiVersion: 'v1', kind: 'List', items }) })
const grafana = { apiVersion: 'grafana.integreatly.org/v1beta1', kind: 'Grafana', metadata: { name: 'main' }, spec: {} }

it('lists each default beside its name in the mirror, and pins all that can be', async () => {
  const [usual, mirrored] = await Promise.all([lines(['images']), lines(['images', MIRROR])])
  expect(mirrored).toEqual(usual.map((image) => image.replace(/^[^/]+/, 'mirror.test/public')))
  expect(usual.filter((image) => !/:.*\d/.test(image))).toEqual([
    'quay.io/openshift-logging/passthrough-gateway:latest',
  ])
})

it('renders no image that it does not list', async () => {
  const wide = collector({ config: config({ receivers: { sqlquery: {} } }) })
  const [listed, rendered] = await Promise.all([
    lines(['images', 'examples/parts', MIRROR]),
    lines(['render', 'examples', 'examples/parts', '-', MIRROR], asInput(wide)),
  ])
  const images = new Set(rendered.flatMap((line) => /^\s*(?:- )?image: "?([^"]+)/.exec(line)?.[1] ?? []))
  expect([...images].filter((image) => !listed.includes(image))).toEqual([])
  expect([...images].join()).toMatch(/collector-contrib/)
  expect(images.size).toBeGreaterThan(4)
})

it("adds the files' own images, which stay where they are, and lists nothing beside a mistake", async () => {
  const sidecar = collector({ mode: 'sidecar', image: 'example.test/mine:1' })
  const listed = await lines(
    ['images', '-', MIRROR, '--loki-image=example.test/loki:3'],
    asInput(sidecar, { ...grafana, spec: { version: '12.0.0' } }),
  )
  expect(listed).toEqual(
    expect.arrayContaining(['example.test/mine:1', 'example.test/loki:3', 'mirror.test/public/grafana/grafana:12.0.0']),
  )
  expect(await keelson(['images', '-'], asInput(collector({ replcas: 1 })))).toMatchObject({ code: 1, stdout: '' })
})

it('uses a --grafana-image with a tag (I4)', async () => {
  expect(
    (await lines(['render', '-', '--grafana-image=example.test/grafana:12.1.0'], asInput(grafana))).join(),
  ).toContain('image: example.test/grafana:12.1.0')
})

it.each([
  ['a/x:0.160.0', 'b/x:0.158.0', true],
  ['a/x:0.64b0', 'a/x:0.9b0', true],
  ['a/x:main-2026-09-01-0aa', 'a/x:main-2026-08-13-db2', true],
  ['a/x:v1.2.1', 'a/x:1.2', true],
  ['a/x:1.2.0', 'a/x:1.2.0', false],
  ['a/x:latest', 'a/x:1', false],
  ['a/x:main-2026-09-01', 'a/x:1.0', false],
  ['a/y:2', 'a/x:1', false],
])('compares %s with %s', (image, other, isNewer) => {
  expect(isNewerImage(image, other)).toBe(isNewer)
})

it('names each variable of a Go operator that it does not read', () => {
  const env = {
    FEATURE_GATES: 'operator.targetallocator.fallbackstrategy,operator.networkpolicy',
    ENFORCE_CACHE_LABELS: 'all',
    HOME: '/',
  }
  expect(ignoredVariables(OPERATORS, env)).toEqual([
    'the variable FEATURE_GATES is not read: use --target-allocator-fallback, and a part of it has no equal',
    'the variable ENFORCE_CACHE_LABELS is not read: nothing needs it',
  ])
})
