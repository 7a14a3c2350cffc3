/** What the library offers beyond a kind of one's own, in a sandbox of its own. */
import { afterAll, beforeAll, expect, it } from 'vitest'
import { Client } from '../src/kube/client.ts'
import * as kube from '../src/kube/index.ts'
import { ConfigMap, Event, encodeData, make, Secret, Service } from '../src/kube/index.ts'
import { kubeconfigConnection } from '../src/kube/kubeconfig.ts'
import {
  defineController,
  defineKind,
  defineOperator,
  foreign,
  InvalidInput,
  object,
  partial,
  z,
} from '../src/runtime/index.ts'
import { checkController, startSandbox } from '../src/testing/index.ts'
import { eventually } from './support/eventually.ts'

const running = (controllers) => ({
  operators: [defineOperator({ name: 'test', settings: z.object({}), controllers })],
})
const labels = { mirror: 'true' }
const lane = { name: 'outside', width: 1 }
const undone = []
let sandbox
let admin

const mirrors = defineController({
  for: foreign(ConfigMap, { matchLabels: labels }),
  owns: [Secret],
  rbac: { extra: [{ apiGroups: [''], resources: ['services'], verbs: ['list'] }] },
  validate: ({ data }, { reject }) => data?.forbidden && reject(['data', 'forbidden'], 'is not allowed'),
  render(source) {
    if (source.data.broken) throw new InvalidInput('Broken', { message: 'it is broken' })
    return [
      make(Secret, { name: source.metadata.name }, { data: encodeData(source.data) }),
      partial(source, { data: { seen: 'yes' } }),
    ]
  },
  finalize({ metadata }, { effect, self }) {
    const run = async ({ signal }) =>
      undone.push([metadata.name, (await self.client(signal).list(Service, { namespace: 'default' }))[0].kind])
    effect({ id: 'undo', lane, input: 1, run })
  },
})
const ports = defineController({
  for: foreign(Service, { matchLabels: labels }),
  defaults: ({ spec }) => ({ ...spec, publishNotReadyAddresses: true }),
})

beforeAll(async () => {
  sandbox = await startSandbox(running(() => [mirrors, ports]))
  admin = new Client(await kubeconfigConnection([sandbox.kubeconfig]))
}, 600_000)
afterAll(() => Promise.all([admin?.close(), sandbox?.stop()]), 60_000)

it('gives a foreign resource fields and children, restores them, and takes them back when it leaves the selector', async () => {
  await sandbox.apply(make(ConfigMap, { name: 'a', labels }, { data: { text: 'one' } }))
  await sandbox.until(ConfigMap, 'a', ({ data }) => data.seen)
  await admin.patch(
    ConfigMap,
    { namespace: 'default', name: 'a' },
    { data: { text: 'two', seen: 'no' } },
    { fieldManager: 'test' },
  )
  await sandbox.until(ConfigMap, 'a', ({ data }) => data.seen === 'yes')
  await sandbox.until(Secret, 'a', (secret) => secret?.data.text === btoa('two'))

  await admin.patch(ConfigMap, { namespace: 'default', name: 'a' }, { metadata: { labels: { mirror: null } } })
  const { data, metadata } = await sandbox.until(ConfigMap, 'a', ({ data }) => !data.seen)
  expect([data, metadata.finalizers ?? [], metadata.annotations, await sandbox.get(Secret, 'a')]).toEqual([
    { text: 'two' },
    [],
    undefined,
    undefined,
  ])
  expect(undone).toContainEqual(['a', 'Service'])
})

it('finalizes one that is deleted, and tells a problem by an Event', async () => {
  await sandbox.apply(make(ConfigMap, { name: 'b', labels }, { data: { text: 'one' } }))
  await sandbox.until(Secret, 'b', Boolean)
  await sandbox.apply(make(ConfigMap, { name: 'b', labels }, { data: { broken: 'yes' } }))
  await eventually(async () =>
    expect((await admin.list(Event, { fieldSelector: 'reason=Broken' })).items).toMatchObject([
      { involvedObject: { name: 'b' } },
    ]),
  )
  await sandbox.delete(ConfigMap, 'b')
  await sandbox.until(ConfigMap, 'b', (found) => !found)
  expect(undone).toContainEqual(['b', 'Service'])
})

it('validates and mutates the selected objects alone, and none in kube-system', async () => {
  const bad = (metadata) => sandbox.apply(make(ConfigMap, { name: 'c', ...metadata }, { data: { forbidden: 'yes' } }))
  await eventually(() => expect(bad({ labels })).rejects.toThrow('data.forbidden: is not allowed'))
  await bad({})
  await expect(bad({ labels })).rejects.toThrow('is not allowed')
  await bad({ labels, namespace: 'kube-system' })
  const service = (metadata) => sandbox.apply(make(Service, metadata, { spec: { ports: [{ port: 80 }] } }))
  const made = [await service({ name: 'web', labels }), await service({ name: 'other' })]
  expect(made.map(({ spec }) => spec.publishNotReadyAddresses)).toEqual([true, undefined])
})

it('has every kind that the API server serves', async () => {
  const get = (path) => admin.transport.json({ method: 'GET', path })
  const versions = (await get('/apis')).groups.map(({ preferredVersion }) => `/apis/${preferredVersion.groupVersion}`)
  const served = (await Promise.all(['/api/v1', ...versions].map(get))).flatMap(({ groupVersion, resources }) =>
    resources
      .filter(({ name }) => !name.includes('/'))
      .map(({ kind, name, namespaced }) => ({ apiVersion: groupVersion, kind, plural: name, namespaced })),
  )
  // That group shows the core group's Events once more.
  const kinds = served.filter(({ apiVersion }) => apiVersion !== 'events.k8s.io/v1')
  expect(kinds.length).toBeGreaterThan(55)
  expect(kinds.map(({ kind }) => Reflect.get(kube, kind))).toEqual(kinds)
})

const Login = defineKind({
  apiVersion: 'example.com/v1',
  kind: 'Login',
  plural: 'logins',
  description: '',
  spec: object({}),
  status: { text: z.string().optional() },
})
const login = make(Login, { name: 'till' }, { spec: {} })

it('finds a password that a restart would change', async () => {
  const render = async (_, { generate }) => [
    make(Secret, { name: 'till' }, { data: encodeData({ key: await generate(() => crypto.randomUUID(), '') }) }),
  ]
  await expect(
    checkController(
      [login],
      running(() => [defineController({ for: Login, owns: [Secret], render })]),
    ),
  ).rejects.toThrow('render of Login till generates a value again after a restart')
})

it('finds a child that a kill between two writes leaves wrong', async () => {
  // It takes the first child for proof that the second has been made.
  const render = (_, { existing }) => {
    const [isOld, [second]] = [existing(Secret).length > 0, existing(Service)]
    const service = make(Service, { name: 'till' }, { spec: { ports: [{ port: 80 }] } })
    return [make(Secret, { name: 'till' }, {}), !isOld || second ? service : undefined]
  }
  await expect(
    checkController(
      [login],
      running(() => [defineController({ for: Login, owns: [Secret, Service], render })]),
    ),
  ).rejects.toThrow('with a kill after each write, applying Login till ends in another state: /Service default:till')
})
