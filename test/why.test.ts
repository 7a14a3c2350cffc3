import { readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { beforeAll, expect, it, onTestFinished } from 'vitest'
import { withoutNulls } from '../src/kube/json.ts'
import { ConfigMap, Deployment, Lease, Secret } from '../src/kube/kinds.ts'
import { Collector } from '../src/operators/opentelemetry/api/collector.ts'
import { connectCluster, eventually } from './support/cluster.ts'
import { collector } from './support/collectors.ts'
import { keelson, temporaryDir } from './support/process.ts'

let cluster
let ns
const why = (...args) => keelson(['why', '--kubeconfig', cluster.kubeconfig, '-n', ns.name, ...args])

beforeAll(async () => {
  cluster = await connectCluster()
  ns = await cluster.namespace()
  await ns.create(Secret, { metadata: { name: 'login' }, stringData: { token: 'first-secret' } })
  await ns.create(Collector, collector({ envFrom: [{ secretRef: { name: 'login' } }] }))
  await ns.settled(Collector, 'edge')
  await ns.patch(Secret, 'login', { stringData: { token: 'second-secret' } })
  await ns.until(Deployment, 'edge-collector', {
    metadata: { annotations: { 'deployment.kubernetes.io/revision': '2' } },
  })
  await ns.settled(Collector, 'edge')
})

it('names what started a reconcile, what it read and what it wrote, and no value', async () => {
  const { code, stdout } = await why('otelcol/edge')
  const changed = stdout.split('\n\n').find((text) => text.includes('Secret login changed'))
  expect([code, changed], stdout).toEqual([0, expect.stringContaining('applied Deployment edge-collector')])
  expect(changed).toMatch(new RegExp(`Secret ${ns.name}/login: version \\d+`))
  expect(stdout).not.toMatch(/-secret|c2Vjb25k/)
  expect(await why('otelcol/none')).toMatchObject({ code: 1, stderr: expect.stringContaining('Found no otelcol/none') })
  expect(await why('otelcol')).toMatchObject({ code: 2, stderr: expect.stringContaining('KIND/NAME') })
})

it('exports inputs on which render gives the live children again', async () => {
  const { path, remove } = temporaryDir()
  onTestFinished(remove)
  const hidden = await why('otelcol/edge', '--export', join(path, 'hidden'))
  expect(hidden.stderr).toContain("the Secrets' values are replaced")
  expect(readFileSync(join(path, 'hidden/inputs.yaml'), 'utf8')).not.toContain(btoa('second-secret'))
  expect((await why('otelcol/edge', '--export', join(path, 'hidden'))).code).toBe(2)

  await why('otelcol/edge', '--export', join(path, 'whole'), '--with-secrets')
  expect(statSync(join(path, 'whole')).mode & 0o77).toBe(0)
  const { stdout, stderr } = await keelson(['render', join(path, 'whole'), '-o', 'json'])
  const children = JSON.parse(stdout).items
  const rendered = children.find(({ kind }) => kind === 'Deployment')
  const live = await ns.get(Deployment, 'edge-collector')
  expect(rendered.spec.template.metadata, stderr).toEqual(withoutNulls(live.spec.template.metadata))
  expect(rendered.spec.template.metadata.annotations['keelson.dev/inputs']).toMatch(/^\w{64}$/)
  expect(children.filter(({ kind }) => kind === 'ConfigMap').map(({ metadata }) => metadata.name)).toEqual(
    await ns.names(ConfigMap).then((names) => names.filter((name) => name.startsWith('edge'))),
  )
})

it('tells nothing to a caller who knows only the name and the UID', async () => {
  const { metadata } = await cluster.client.get(Lease, { namespace: 'keelson-system', name: 'keelson' })
  const ask = async (name) => {
    const { uid } = (await ns.get(Collector, 'edge')).metadata
    const query = new URLSearchParams({
      kind: 'OpenTelemetryCollector.opentelemetry.io',
      namespace: ns.name,
      name,
      uid,
      proof: uid,
    })
    const response = await fetch(`http://127.0.0.1:${metadata.annotations['keelson.dev/local-port']}/why?${query}`)
    return [response.status, await response.text()]
  }
  await eventually(async () => expect(await ask('edge')).toEqual([404, (await ask('absent'))[1]]))
})
