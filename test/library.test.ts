import { execFileSync } from 'node:child_process'
import { cpSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest'
import { readEntries } from '../scripts/record/declarations.ts'
import { Client } from '../src/kube/client.ts'
import { Deployment, make, Service } from '../src/kube/kinds.ts'
import { kubeconfigConnection } from '../src/kube/kubeconfig.ts'
import { eventually } from './support/cluster.ts'
import { manualPages } from './support/docs/pages.ts'
import { projectWithKeelson } from './support/installed.ts'
import { launch, ROOT } from './support/process.ts'

let project

beforeAll(() => {
  project = projectWithKeelson()
})
afterAll(() => project?.remove())

it('holds none of the built-in operators', () => {
  const layers = readdirSync(join(project.path, 'node_modules/keelson/dist/lib'))
  expect(layers.sort()).toEqual(['cli', 'inspect', 'install', 'kube', 'runtime', 'sandbox', 'testing'])
})

describe('the other examples', () => {
  const names = ['tenant', 'database-user', 'periodic-job', 'reloader']

  beforeAll(async () => {
    for (const name of names) cpSync(join(ROOT, `examples/operators/${name}.ts`), join(project.path, `${name}.ts`))
    expect(await project.compile(...names.map((name) => `${name}.ts`))).toMatchObject({ code: 0, stdout: '' })
  })

  it.each(names)('have no cast, and under 80 lines: %s', (name) => {
    const code = readFileSync(join(project.path, `${name}.ts`), 'utf8').replace(/\/\/.*|'.*'/g, '')
    expect([code.split('\n').length < 80, /\bas\b|\bany\b/.test(code)]).toEqual([true, false])
  })

  it('pass checkController', async () => {
    cpSync(join(ROOT, 'test/support/check-examples.js'), join(project.path, 'check.js'))
    expect(await project.node('check.js')).toMatchObject({ code: 0, stderr: '' })
  }, 400_000)
})

it('makes a project that passes its test at once', async () => {
  const keelson = (...args) => project.node('node_modules/keelson/dist/keelson.js', ...args)
  expect(await keelson('init', 'Shop Two')).toMatchObject({ code: 2, stderr: expect.stringContaining('cannot name') })
  expect((await keelson('init', 'shop')).code).toBe(0)
  expect(await keelson('init', 'shop')).toMatchObject({ code: 2, stderr: expect.stringContaining('not empty') })

  // In place of npm install, which needs a registry: the library from its archive, and the rest from the folder above.
  const cwd = join(project.path, 'shop')
  const { dependencies } = JSON.parse(readFileSync(join(cwd, 'package.json'), 'utf8'))
  mkdirSync(join(cwd, 'node_modules/keelson'), { recursive: true })
  const unpack = [
    '-xzf',
    dependencies.keelson.slice('file:'.length),
    '-C',
    'node_modules/keelson',
    '--strip-components=1',
  ]
  execFileSync('tar', unpack, { cwd })
  const env = { ...process.env, PATH: join(ROOT, 'node_modules/.bin') + delimiter + process.env.PATH }
  expect(await launch('npm', ['test'], { cwd, env }).ended).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/pass 2\b/),
  })
  const { stdout } = await project.node('shop/dist/main.js', 'run', '--help')
  expect([stdout.includes('Usage: shop run'), /keelson|Go operator/i.test(stdout)]).toEqual([true, false])
}, 400_000)

it("makes types from a CRD, which tell a kind's fields and its reads", async () => {
  const crds = await project.node('node_modules/keelson/dist/keelson.js', 'crds')
  writeFileSync(join(project.path, 'crds.yaml'), crds.stdout)
  const types = (...args) => project.node('node_modules/keelson/dist/keelson.js', 'types', ...args)
  expect(await types('crds.yaml')).toMatchObject({ code: 2, stderr: expect.stringContaining('would both be named') })
  const some = await project.node('node_modules/keelson/dist/keelson.js', 'crds', '--operators=loki,opentelemetry,dapr')
  writeFileSync(join(project.path, 'crds.yaml'), some.stdout)
  writeFileSync(join(project.path, 'kinds.ts'), (await types('crds.yaml')).stdout)
  writeFileSync(
    join(project.path, 'typed.ts'),
    `import { cached, defineController, foreign, partial, valuesOf } from 'keelson'
    import { ConfigMap, Secret } from 'keelson/kube'
    import { LokiStack, OpenTelemetryCollector, OpenTelemetryCollectorV1alpha1 } from './kinds.js'
    defineController({
      for: foreign(LokiStack, {}),
      reads: [ConfigMap, cached(OpenTelemetryCollector)],
      async render(stack, context) {
        await valuesOf(context, 'ConfigMap', stack.spec.storage.secret.name)
        await context.get(ConfigMap, 'a')
        const replicas: number | undefined = (await context.list(OpenTelemetryCollector))[0]?.spec?.replicas
        // @ts-expect-error It is not in reads.
        await context.get(Secret, 'a')
        // @ts-expect-error No size has this name.
        partial(stack, { spec: { size: 'huge' } })
        return [partial(stack, { spec: { size: '1x.demo', template: { querier: { replicas } } } })]
      },
    })
    defineController({
      for: foreign(OpenTelemetryCollectorV1alpha1, {}),
      // @ts-expect-error There are no reads.
      sync: (_, { list }) => list(ConfigMap),
    })`,
  )
  expect(await project.compile('--noEmit', 'typed.ts')).toMatchObject({ code: 0, stdout: '' })
})

describe("a user's operator", () => {
  const websites = (...args) => project.node('main.js', ...args)
  const objects = async (...args) => JSON.parse((await websites(...args, '-o', 'json')).stdout).items

  beforeAll(async () => {
    cpSync(join(ROOT, 'examples/operator'), project.path, { recursive: true })
    expect(await project.compile('main.ts')).toMatchObject({ code: 0, stdout: '' })
  })

  it('renders, with its settings as flags', async () => {
    const [deployment, service] = await objects('render', 'website.yaml', '--server-image=httpd:2')
    expect([deployment.spec.template.spec.containers[0].image, service.kind]).toEqual(['httpd:2', 'Service'])
  })

  it("is installed under its own name, with its own CRD and nothing of Keelson's operators", async () => {
    const installed = await objects('manifests', '--image=registry.test/websites:1')
    expect(await objects('crds')).toEqual(installed.filter(({ kind }) => kind === 'CustomResourceDefinition'))
    expect(installed.filter(({ metadata }) => !metadata.name.startsWith('websites'))).toEqual([])
    expect(installed.find(({ kind }) => kind === 'Deployment').metadata.namespace).toBe('websites-system')
    expect(JSON.stringify(installed)).not.toMatch(/loki|grafana|dapr|opentelemetry/i)
  })

  it('runs in a sandbox', async () => {
    const { code, stdout, stderr } = await websites('sandbox', '-f', 'website.yaml', '--exit-when-ready')
    expect([code, stdout], stderr).toEqual([0, '✓ Website default/home: ready (1 workload)\n'])
  })

  it('says how its resources are doing, and what an edit would restart, and renames its earlier children', async () => {
    const sandbox = project.start('main.js', 'sandbox', '--dir=cluster', '-f', 'website.yaml')
    onTestFinished(() => sandbox.child.kill() && sandbox.ended)
    const inCluster = (...args) => websites(...args, '--kubeconfig=cluster/kubeconfig')
    await eventually(() => expect(sandbox.stdout).toContain('✓ Website'))
    expect(await inCluster('status')).toMatchObject({ code: 0, stdout: expect.stringContaining('default/home: ready') })

    const edited = readFileSync(join(project.path, 'website.yaml'), 'utf8').replace('Hello', 'Goodbye')
    writeFileSync(join(project.path, 'edited.yaml'), edited)
    expect((await inCluster('diff', 'website.yaml')).code).toBe(0)
    expect(await inCluster('diff', 'edited.yaml')).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('Deployment default/home would restart (2 pods)'),
    })

    const admin = new Client(await kubeconfigConnection([join(project.path, 'cluster/kubeconfig')]))
    onTestFinished(() => admin.close())
    const home = { namespace: 'default', name: 'home' }
    const managersOf = ({ metadata }) =>
      metadata.managedFields.filter((one) => !one.subresource).map(({ manager }) => manager)
    const service = await admin.get(Service, home)
    expect([service.metadata.labels['keelson.dev/program'], managersOf(service)]).toEqual(['websites', ['websites']])

    // As the last release of the library has left its children, one of which is no longer rendered.
    const operator = Number(readFileSync(join(project.path, 'cluster/operator.pid'), 'utf8'))
    process.kill(operator, 'SIGSTOP')
    const { spec, metadata } = await admin.get(Deployment, home)
    const managedFields = metadata.managedFields.map((one) =>
      one.manager === 'websites' ? { ...one, manager: 'keelson' } : one,
    )
    const earlier = { labels: { 'keelson.dev/program': null }, annotations: { 'keelson.dev/hash': 'earlier' } }
    await admin.patch(Deployment, home, { metadata: earlier }, { fieldManager: 'test' })
    await admin.patch(Deployment, home, { metadata: { managedFields } })
    const { 'keelson.dev/program': _, ...labels } = metadata.labels
    const annotations = { ...service.metadata.annotations, 'keelson.dev/name': 'old' }
    await admin.apply(
      Service,
      make(Service, { ...home, name: 'old', labels, annotations }, { spec: { ports: [{ port: 80 }] } }),
    )
    process.kill(operator, 'SIGKILL')
    await eventually(async () => expect(await admin.get(Service, { ...home, name: 'old' })).toBeUndefined())
    const after = await admin.get(Deployment, home)
    expect([after.metadata.uid, after.spec, after.metadata.labels]).toEqual([metadata.uid, spec, metadata.labels])
    expect(new Set(managersOf(after).filter((name) => name !== 'test'))).toEqual(new Set(['websites']))
  })
})

describe('the examples in the manual', () => {
  const IMPORTS = readEntries()
    .map(({ specifier, exports }) => {
      const names = new Map(exports.toSorted((a, b) => b.isType - a.isType).map((one) => [one.name, one.isType]))
      return `import { ${[...names].map(([name, isType]) => (isType ? `type ${name}` : name))} } from '${specifier}'`
    })
    .join('\n')
  const FREE_NAMES = `
    import { z } from 'keelson'
    const Greeting = defineKind({
      apiVersion: 'example.com/v1', kind: 'Greeting', plural: 'greetings', description: '',
      spec: object({ to: z.string().default('world') }), status: { text: z.string().optional() },
    })
    type Greeting = ObjectOf<typeof Greeting>
    declare const greetings: Controller<Greeting>, greeter: Operator, resource: Greeting, spec: Greeting['spec']
    declare const context: RenderContext<Greeting>, syncContext: SyncContext<Greeting>, result: Result
    declare const child: KubeObject, live: KubeObject, pod: Pod, deployment: ObjectOf<typeof Deployment>
    declare const name: string, text: string, error: Error`
  const examples = manualPages()
    .flatMap(({ blocks }) => blocks)
    .filter(({ language, options }) => language === 'ts' && !options.signature && !options.from)
    .map(({ text }) => text)

  it('compile, with types that flow from the schema', async () => {
    const bodies = examples.map((code) => `void (async () => {\n${code.replace(/^import .*\n/gm, '')}})`)
    const mistakes = `defineController({
      for: Greeting,
      // @ts-expect-error The schema has no such field.
      render: ({ spec }) => [make(ConfigMap, { name: spec.from }, {})],
      // @ts-expect-error The schema says that this is text.
      status: () => ({ text: 1 }),
    })`
    writeFileSync(join(project.path, 'examples.ts'), [IMPORTS, FREE_NAMES, ...bodies, mistakes].join(';\n'))
    expect(examples.length).toBeGreaterThan(100)
    expect(await project.compile('--noEmit', 'examples.ts')).toMatchObject({ code: 0, stdout: '' })
  })

  it('give the results that they state', async () => {
    const claims = examples.flatMap((code) => [...code.matchAll(/^(?!const|\s)(.*) \/\/ (.*)\n$/g)])
    const checks = claims.map(([, call, result]) => `deepEqual(${call}, ${result})`)
    const script = [IMPORTS.replace(/type \w+,?/g, ''), "import { deepEqual } from 'node:assert/strict'", ...checks]
    writeFileSync(join(project.path, 'claims.js'), script.join('\n'))
    expect(claims.length).toBeGreaterThan(20)
    expect(await project.node('claims.js')).toMatchObject({ code: 0, stderr: '' })
  })
})
