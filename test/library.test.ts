import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest'
import { readEntries } from '../scripts/record/declarations.ts'
import { eventually } from './support/cluster.ts'
import { manualPages } from './support/docs/pages.ts'
import { projectWithKeelson } from './support/installed.ts'
import { ROOT } from './support/process.ts'

let project

beforeAll(() => {
  project = projectWithKeelson()
})
afterAll(() => project?.remove())

it('holds none of the built-in operators', () => {
  const layers = readdirSync(join(project.path, 'node_modules/keelson/dist/lib'))
  expect(layers.sort()).toEqual(['cli', 'inspect', 'install', 'kube', 'runtime', 'sandbox', 'testing'])
})

it('compiles the other examples, with no cast', async () => {
  const names = ['tenant.ts', 'database-user.ts', 'periodic-job.ts']
  for (const name of names) cpSync(join(ROOT, 'examples/operators', name), join(project.path, name))
  expect(await project.compile('--noEmit', ...names)).toMatchObject({ code: 0, stdout: '' })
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

  it('says how its resources are doing, and what an edit would restart', async () => {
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
