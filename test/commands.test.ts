import { beforeAll, describe, expect, it } from 'vitest'
import { parseManifests } from '../src/kube/manifests.ts'
import { toYaml } from '../src/kube/yaml.ts'
import { Collector } from '../src/operators/opentelemetry/api/collector.ts'
import { connectCluster } from './support/cluster.ts'
import { collector, config } from './support/collectors.ts'
import { keelson } from './support/process.ts'
import { bucket, stack } from './support/stacks.ts'

let cluster
beforeAll(async () => {
  cluster = await connectCluster()
})

describe('render', () => {
  const render = (resources, ...flags) =>
    keelson(['render', '-', ...flags], { input: [resources].flat().map(toYaml).join('---\n') })

  it('prints the same children as YAML and as a JSON List, and the examples have no warning', async () => {
    const [yaml, json] = await Promise.all([
      keelson(['render', 'examples', 'examples/parts', '--strict']),
      keelson(['render', 'examples', 'examples/parts', '-o', 'json']),
    ])
    expect([yaml.code, yaml.stderr]).toEqual([0, expect.stringMatching(/^Requests: .*\n$/)])
    expect(parseManifests(yaml.stdout, '').map(({ object }) => object)).toEqual(JSON.parse(json.stdout).items)
    expect(yaml.stdout).toContain('name: gateway-collector')
  })

  it('reports every mistake with its file, line and field, and prints no child', async () => {
    const { code, stdout, stderr } = await render([
      collector(),
      collector({ replcas: 2, env: [{ name: 'A', valu: 'b' }] }, { name: 'typo' }),
    ])
    expect([code, stdout]).toEqual([1, ''])
    expect(stderr.trim().split('\n')).toEqual([
      'stdin:40: error: OpenTelemetryCollector typo: spec.replcas: unknown field. Did you mean "replicas"?',
      'stdin:43: error: OpenTelemetryCollector typo: spec.env[0].valu: unknown field. Did you mean "value"?',
    ])
  })

  it('fails on a warning only with --strict', async () => {
    const input = collector({ args: { config: 'other.yaml' } })
    const [lenient, strict] = await Promise.all([render(input), render(input, '--strict')])
    expect([lenient.code, strict.code]).toEqual([0, 1])
    expect(lenient.stderr).toMatch(/^stdin:\d+: warning: .*spec.args.config: is ignored/)
  })

  it.each([
    [
      'a misspelt group',
      { ...collector(), apiVersion: 'opentelemetry.com/v1beta1' },
      'stdin:1: error: OpenTelemetryCollector edge: apiVersion: expected kind',
    ],
    ['an unknown version', { ...collector(), apiVersion: 'opentelemetry.io/v1' }, 'has no version opentelemetry.io/v1'],
    [
      'a misspelt metadata field',
      collector({}, { label: {} }),
      'metadata.label: unknown field. Did you mean "labels"?',
    ],
    ['a resource given twice', [collector(), collector()], 'is defined twice, first at stdin:4'],
  ])('refuses %s', async (_, input, message) => {
    expect(await render(input)).toMatchObject({ code: 1, stderr: expect.stringContaining(message) })
  })

  it('reads v1alpha1', async () => {
    const old = { ...collector({ config: toYaml(config()) }), apiVersion: 'opentelemetry.io/v1alpha1' }
    expect((await render(old)).stdout).toBe((await render(collector())).stdout)
  })

  it("takes the operator's settings from flags, and not from the shell", async () => {
    const env = { ...process.env, HTTPS_PROXY: 'http://127.0.0.1:1' }
    const { stdout } = await keelson(['render', 'examples', '--collector-image', 'mine:1'], { env })
    expect([stdout.includes('image: mine:1'), stdout.includes('PROXY')]).toEqual([true, false])
  })
})

describe('migrate', () => {
  const old = (spec) => ({ ...stack(spec), apiVersion: 'loki.grafana.com/v1beta1' })
  const migrate = (...objects) => keelson(['migrate', '-', '-o', 'json'], { input: objects.map(toYaml).join('---\n') })

  it('prints a v1beta1 stack as the cluster takes it, and other objects as they are', async () => {
    const { code, stdout } = await migrate(bucket(), old())
    expect([code, JSON.parse(stdout).items]).toEqual([0, [bucket(), stack({ replicationFactor: 1 })]])
    await (await cluster.namespace()).kubectl(['apply', '--dry-run=server', '-f', '-'], JSON.parse(stdout))
  })

  it('prints nothing when a resource has a mistake', async () => {
    const { code, stdout, stderr } = await migrate(bucket(), old({ size: 'huge' }))
    expect([code, stdout]).toEqual([1, ''])
    expect(stderr).toMatch(/^stdin:\d+: error: LokiStack logs: spec.size/)
  })
})

describe('crds', () => {
  it('are accepted by a plain kubectl apply, which leaves conversion working', async () => {
    const ns = await cluster.namespace()
    await ns.kubectl(['apply', '-f', '-'], JSON.parse((await keelson(['crds', '-o', 'json'])).stdout))
    await ns.create(Collector, collector())
    expect((await ns.get({ ...Collector, apiVersion: 'opentelemetry.io/v1alpha1' }, 'edge')).spec.config).toContain(
      'receivers:',
    )
  })
})

it.each([
  [['run', '--operators', 'nope'], 'There is no operator "nope"'],
  [['run', '--labels-filter', '('], '--labels-filter: "(" is not a regular expression'],
  [['run', '--kubeconfig', 'absent'], 'no kubeconfig at absent'],
  [['render', 'absent.yaml'], 'absent.yaml: no such file'],
  [['rendr'], 'Did you mean render?'],
])('exits with 2 when it cannot run %j', async (args, message) => {
  expect(await keelson(args)).toEqual({ code: 2, stdout: '', stderr: expect.stringContaining(message) })
})
