import { randomUUID } from 'node:crypto'
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, it, onTestFinished } from 'vitest'
import * as z from 'zod'
import {
  ClusterRole,
  ConfigMap,
  CustomResourceDefinition,
  Deployment,
  HorizontalPodAutoscaler,
  make,
  PersistentVolumeClaim,
  Secret,
  Service,
} from '../src/kube/kinds.ts'
import { customResourceDefinition } from '../src/runtime/api/crd.ts'
import { object } from '../src/runtime/api/fields.ts'
import { defineKind } from '../src/runtime/api/kind.ts'
import { Clock } from '../src/runtime/clock.ts'
import { defineController } from '../src/runtime/controller/controller.ts'
import { InvalidInput } from '../src/runtime/controller/problems.ts'
import { optional } from '../src/runtime/controller/watched-kinds.ts'
import { withPolicy } from '../src/runtime/index.ts'
import { createLogger } from '../src/runtime/log.ts'
import { runControllers } from '../src/runtime/manager.ts'
import { Traces } from '../src/runtime/trace/traces.ts'
import { conditionOf, connectCluster, eventually } from './support/cluster.ts'
import { faultProxy } from './support/proxy.ts'

// A small operator of the tests' own, which runs in this process so that its hooks can be watched and steered.
const Bundle = defineKind({
  apiVersion: 'test.keelson.dev/v1',
  kind: 'Bundle',
  plural: 'bundles',
  description: 'Makes the objects that it lists.',
  spec: object({
    objects: z.array(z.looseObject({})).default([]),
    copySecret: z.string().optional(),
    listLabel: z.string().optional(),
  }),
  status: { children: z.number().optional() },
})
const Gadget = { apiVersion: 'gadgets.test.keelson.dev/v1', kind: 'Gadget', plural: 'gadgets', namespaced: true }

const hooks = { render: undefined, finalize: undefined }
const controller = defineController({
  for: Bundle,
  owns: [
    ConfigMap,
    Secret,
    Service,
    Deployment,
    HorizontalPodAutoscaler,
    PersistentVolumeClaim,
    ClusterRole,
    optional(Gadget),
  ],
  reads: [Secret],
  async render(bundle, context) {
    const { get, list } = context
    const extra = await hooks.render?.(bundle, context)
    const { objects, copySecret, listLabel } = bundle.spec
    const source = copySecret && (await get(Secret, copySecret))
    if (copySecret && !source)
      throw new InvalidInput('MissingSecret', { path: ['spec', 'copySecret'], message: `no Secret ${copySecret}` })
    const listed = listLabel && (await list(Secret, { selector: { matchLabels: { group: listLabel } } }))
    return [
      ...objects,
      ...(Array.isArray(extra) ? extra : []),
      source && make(Secret, { name: 'copy' }, { data: source.data }),
      listed &&
        make(ConfigMap, { name: 'index' }, { data: { names: listed.map(({ metadata }) => metadata.name).join() } }),
    ]
  },
  status: (_, { children }) => ({ children: children.length }),
  finalize: async (bundle) => hooks.finalize?.(bundle),
})

const configMap = (name, data = {}) => make(ConfigMap, { name }, { data })
const service = (name, port) => make(Service, { name }, { spec: { ports: [{ port }] } })
const deployment = (name, app = name, container = {}) =>
  make(
    Deployment,
    { name },
    {
      spec: {
        replicas: 0,
        selector: { matchLabels: { app } },
        template: {
          metadata: { labels: { app } },
          spec: { containers: [{ name: 'app', image: 'app', ...container }] },
        },
      },
    },
  )

const traces = new Traces()
let cluster, ns, proxy, stop, clock

function start(workers) {
  clock = new Clock()
  const stopping = new AbortController()
  const running = runControllers([controller], {
    connection: proxy.connection,
    log: createLogger('silent'),
    signal: stopping.signal,
    workers,
    clock,
    traces,
  })
  stop = () => {
    stopping.abort()
    return running
  }
}

const bundle = (spec, name = 'b') => ns.create(Bundle, { metadata: { name }, spec })
const respec = (spec, name = 'b') => ns.patch(Bundle, name, { spec })

function autoscale(replicas) {
  const scale = ['--subresource=scale', '--field-manager=autoscaler', '--type=merge']
  return ns.kubectl(['patch', 'deployment/app', ...scale, `--patch=${JSON.stringify({ spec: { replicas } })}`])
}

/** Holds up the watches whose URL contains this, until the test ends or calls what is returned. */
function silence(path) {
  const silenced = [...proxy.watches].filter(({ response }) => response.req.url.includes(path))
  expect(silenced).not.toEqual([])
  for (const { answer } of silenced) answer.pause()
  const resume = () => {
    for (const { answer } of silenced) answer.resume()
  }
  onTestFinished(resume)
  return resume
}

beforeAll(async () => {
  cluster = await connectCluster()
  proxy = await faultProxy(cluster.connection)
  await proxy.open()
  // Before its own CRD exists, which a controller has to outlast.
  start()
  await cluster.installCrd(customResourceDefinition(Bundle), Bundle)
})
beforeEach(async () => {
  ns = await cluster.namespace()
})
afterEach(() => {
  Object.assign(hooks, { render: undefined, finalize: undefined })
  proxy.intercept = undefined
})
afterAll(async () => {
  await stop()
  await proxy.close()
})

describe('reads', () => {
  it('watches a kind only once a resource has read it, and before it fetches anything', async () => {
    const isOfAllSecrets = ({ pathname, search }) => pathname === '/api/v1/secrets' && !search.includes('labelSelector')
    await stop()
    proxy.requests.length = 0
    start()
    await bundle({})
    await ns.settled(Bundle, 'b')
    expect(proxy.requests.filter(isOfAllSecrets)).toEqual([])

    await respec({ copySecret: 'source' })
    await ns.settled(Bundle, 'b', 'False')
    const untilFetch = proxy.requests.findIndex(({ pathname }) => pathname.endsWith('/secrets/source'))
    expect(proxy.requests.slice(0, untilFetch).some(isOfAllSecrets)).toBe(true)
  })

  it('enqueues a resource when what it missed arrives, changes and goes', async () => {
    await bundle({ copySecret: 'source' })
    expect(conditionOf(await ns.settled(Bundle, 'b', 'False'))).toMatchObject({
      reason: 'MissingSecret',
      message: 'spec.copySecret: no Secret source',
    })
    await eventually(async () =>
      expect(await ns.events('MissingSecret')).toMatchObject([{ type: 'Warning', involvedObject: { name: 'b' } }]),
    )

    await ns.create(Secret, { metadata: { name: 'source' }, stringData: { key: 'one' } })
    await ns.until(Secret, 'copy', { data: { key: btoa('one') } })
    await ns.patch(Secret, 'source', { stringData: { key: 'two' } })
    await ns.until(Secret, 'copy', { data: { key: btoa('two') } })

    await ns.delete(Secret, 'source')
    await ns.settled(Bundle, 'b', 'False')
    expect(await ns.get(Secret, 'copy')).toBeDefined()
  })

  it('enqueues a resource when an object enters or leaves a list', async () => {
    await bundle({ listLabel: 'blue' })
    await ns.until(ConfigMap, 'index', { data: { names: '' } })
    await ns.create(Secret, { metadata: { name: 'a', labels: { group: 'blue' } } })
    await ns.until(ConfigMap, 'index', { data: { names: 'a' } })
    await ns.patch(Secret, 'a', { metadata: { labels: { group: 'red' } } })
    await ns.until(ConfigMap, 'index', { data: { names: '' } })
  })

  it('fetches an object once while it stays the same', async () => {
    await ns.create(Secret, { metadata: { name: 'source' } })
    await bundle({ copySecret: 'source' })
    await ns.settled(Bundle, 'b')
    const fetches = () => proxy.requests.filter(({ pathname }) => pathname.endsWith(`${ns.name}/secrets/source`)).length
    const before = fetches()
    await respec({ objects: [configMap('more')] })
    await ns.settled(Bundle, 'b')
    expect(fetches()).toBe(before)
  })
})

describe('children', () => {
  it('holds back the workloads when a prerequisite fails, goes on with the rest, prunes nothing and reports all', async () => {
    await bundle({ objects: [configMap('old')] })
    await ns.settled(Bundle, 'b')
    await respec({
      objects: [configMap('bad', { 'not a key': '' }), deployment('app'), service('fine', 80), service('wrong', 99999)],
    })
    const { message } = conditionOf(await ns.settled(Bundle, 'b', 'False'))
    expect(message).toMatch(/^ConfigMap bad: .*not a key.*; Service wrong: .*99999/)
    expect([await ns.names(Deployment), await ns.names(Service)]).toEqual([[], ['fine']])
    expect(await ns.get(ConfigMap, 'old')).toBeDefined()
  })

  it('writes the workloads once the other children are answered, even if one of those is refused', async () => {
    const steps = []
    proxy.intercept = ({ pathname }, response, { method }) => {
      if (method !== 'PATCH' || !pathname.includes(`/${ns.name}/`)) return
      if (pathname.endsWith('/services/fine')) response.on('finish', () => steps.push('Service answered'))
      if (pathname.includes('/deployments/')) steps.push('Deployment sent')
    }
    await bundle({ objects: [deployment('app'), service('fine', 80), service('wrong', 99999)] })
    await ns.until(Deployment, 'app')
    expect(steps).toEqual(['Service answered', 'Deployment sent'])
  })

  it('writes no other child until the one that has to be first is stored', async () => {
    proxy.intercept = ({ pathname }, response) => pathname.endsWith('/authority') && response.writeHead(500).end()
    await bundle({ objects: [configMap('signed'), withPolicy(configMap('authority'), { apply: 'first' })] })
    await ns.notReady(Bundle, 'b', 'ConfigMap authority')
    expect(await ns.get(ConfigMap, 'signed')).toBeUndefined()
    proxy.intercept = undefined
    await ns.until(ConfigMap, 'signed')
  })

  it("reports a name clash, touches nothing of the other's, and goes on once that is gone", async () => {
    const foreign = await ns.create(ConfigMap, configMap('taken', { owner: 'them' }))
    await bundle({ objects: [configMap('taken', { owner: 'us' })] })
    await ns.notReady(Bundle, 'b', 'ConfigMap taken: it exists already and belongs to someone else')
    expect(await ns.get(ConfigMap, 'taken')).toEqual(foreign)
    await ns.delete(ConfigMap, 'taken')
    await ns.until(ConfigMap, 'taken', { data: { owner: 'us' } })
  })

  it("does not take another resource's child", async () => {
    await bundle({ objects: [configMap('shared')] }, 'first')
    await ns.settled(Bundle, 'first')
    await bundle({ objects: [configMap('shared')] }, 'second')
    await ns.notReady(Bundle, 'second', 'belongs to Bundle first')
    await ns.delete(Bundle, 'second')
  })

  it('takes back what an earlier resource of the same name left, as after a restore', async () => {
    // The collector cannot resolve an owner of an unserved version, and so leaves the child alone.
    const ownerReferences = [
      { apiVersion: 'test.keelson.dev/v0', kind: 'Bundle', name: 'b', uid: 'earlier', controller: true },
    ]
    const left = await ns.create(ConfigMap, { metadata: { name: 'left', ownerReferences } })
    const { metadata } = await bundle({ objects: [configMap('left', { a: 'b' })] })
    await ns.until(ConfigMap, 'left', {
      metadata: { uid: left.metadata.uid, ownerReferences: [{ uid: metadata.uid }] },
      data: { a: 'b' },
    })
  })

  it('does not prune a copy that somebody has made of a child', async () => {
    await bundle({ objects: [configMap('original')] })
    const { labels, annotations } = (await ns.until(ConfigMap, 'original')).metadata
    await ns.create(ConfigMap, { metadata: { name: 'copy', labels, annotations } })
    // The same watch brings this edit, so once it is undone the operator has seen the copy.
    await ns.edit(ConfigMap, 'original', { metadata: { annotations: { 'keelson.dev/hash': 'x' } } })
    await ns.until(ConfigMap, 'original', { metadata: { annotations } })
    await respec({ objects: [] })
    await ns.settled(Bundle, 'b')
    expect(await ns.names(ConfigMap, { labelSelector: 'keelson.dev/owner-uid' })).toEqual(['copy'])
  })

  it('never prunes a volume claim, and says so', async () => {
    const claim = make(
      PersistentVolumeClaim,
      { name: 'data' },
      { spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1.5Gi' } } } },
    )
    await bundle({ objects: [claim, configMap('old')] })
    await ns.settled(Bundle, 'b')
    await respec({ objects: [] })
    expect(conditionOf(await ns.settled(Bundle, 'b'), 'Warning').message).toContain(
      'left for you to delete: PersistentVolumeClaim data',
    )
    expect([
      await ns.get(ConfigMap, 'old'),
      (await ns.get(PersistentVolumeClaim, 'data')).metadata.deletionTimestamp,
    ]).toEqual([undefined, undefined])
  })

  it('replaces a workload whose selector changes, but not for one that could not be created', async () => {
    await bundle({ objects: [deployment('app', 'one')] })
    const { uid } = (await ns.until(Deployment, 'app')).metadata
    await respec({ objects: [deployment('app', 'two', { imagePullPolicy: 'Sometimes' })] })
    await ns.notReady(Bundle, 'b', 'Sometimes')
    expect((await ns.get(Deployment, 'app')).metadata.uid).toBe(uid)
    await respec({ objects: [deployment('app', 'two')] })
    await ns.until(Deployment, 'app', { spec: { selector: { matchLabels: { app: 'two' } } } })
  })

  it('sends each child once although the watches are silent', async () => {
    await bundle({})
    await ns.settled(Bundle, 'b')
    silence('owner-uid')
    await respec({ objects: [configMap('first')] })
    await ns.settled(Bundle, 'b')
    await respec({ objects: [configMap('first'), configMap('second')] })
    expect((await ns.settled(Bundle, 'b')).status.children).toBe(2)
    expect(proxy.requests.filter(({ pathname }) => pathname.endsWith(`${ns.name}/configmaps/first`))).toHaveLength(1)
  })

  it('takes replicas back from an autoscaler that it prunes, although the cache is behind on its target', async () => {
    const spec = { scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'app' }, maxReplicas: 3 }
    await bundle({ objects: [deployment('app'), make(HorizontalPodAutoscaler, { name: 'app' }, { spec })] })
    await ns.settled(Bundle, 'b')
    const resume = silence('/deployments?')
    await autoscale(2)
    await respec({ objects: [deployment('app')] })
    await ns.untilGone(HorizontalPodAutoscaler, 'app')
    resume()
    await ns.until(Deployment, 'app', { spec: { replicas: 0 } })
  })

  it('carries out an edit although the cache is behind on the child', async () => {
    await bundle({ objects: [configMap('first')] })
    await ns.settled(Bundle, 'b')
    silence('/configmaps?')
    await ns.edit(ConfigMap, 'first', { data: { theirs: 'x' } })
    await respec({ objects: [configMap('first', { ours: 'y' })] })
    await ns.until(ConfigMap, 'first', { data: { ours: 'y', theirs: 'x' } })
  })
})

it('reads past a cache that is behind with getUncached, and hears of later changes', async () => {
  hooks.render = async ({ metadata }, { getUncached }) => {
    if (metadata.namespace !== ns.name) return []
    return [make(Secret, { name: 'copy' }, { data: (await getUncached(Secret, 'source')).data })]
  }
  const set = (word) => ns.patch(Secret, 'source', { stringData: { word } })
  const copied = (word) => ns.until(Secret, 'copy', { data: { word: btoa(word) } })
  await ns.create(Secret, { metadata: { name: 'source' }, stringData: { word: 'first' } })
  await bundle({})
  await copied('first')
  const resume = silence('/secrets?')
  await set('second')
  await respec({ objects: [configMap('more')] })
  await copied('second')
  resume()
  await set('third')
  await copied('third')
})

describe('a child that is rendered from its live self', () => {
  const READS = {
    current: (context) => context.current(ConfigMap, 'notes'),
    existing: (context) => context.existing(ConfigMap).find(({ metadata }) => metadata.name === 'notes'),
  }

  /** The note stays as it is found, and the edition follows the resource. */
  function renderNotes(read, meanwhile) {
    hooks.render = async ({ metadata }, context) => {
      if (metadata.namespace !== ns.name) return []
      const note = (await read(context))?.data.note ?? 'default'
      if (metadata.generation > 1) await meanwhile?.()
      return [configMap('notes', { note, edition: String(metadata.generation) })]
    }
  }

  const editNote = () => ns.patch(ConfigMap, 'notes', { data: { note: 'edited' } })

  async function expectBothEdits() {
    expect((await ns.until(ConfigMap, 'notes', { data: { edition: '2' } })).data.note).toBe('edited')
  }

  it.each(Object.keys(READS))('keeps an edit that `%s` has yet to show', async (read) => {
    renderNotes(READS[read])
    await bundle({})
    const stored = await ns.settled(Bundle, 'b')
    const resume = silence('/configmaps?')
    await editNote()
    await respec({ listLabel: 'none' })
    await eventually(() => expect(traces.of(stored).at(-1).generation).toBe(2))
    resume()
    await expectBothEdits()
  })

  it('keeps an edit that reaches the cache during the render', async () => {
    let edit
    let latest
    const read = (context) => {
      latest = context
      return READS.current(context)
    }
    // The first read is the one that the child is made from.
    renderNotes(read, () => {
      edit ??= editNote().then(() => eventually(async () => expect((await read(latest)).data.note).toBe('edited')))
      return edit
    })
    await bundle({})
    await ns.settled(Bundle, 'b')
    await respec({ listLabel: 'none' })
    await expectBothEdits()
  })

  it('keeps what is restored after the render has found nothing', async () => {
    renderNotes(READS.current)
    await bundle({})
    await ns.settled(Bundle, 'b')
    const { metadata, data } = await ns.get(ConfigMap, 'notes')
    await stop()
    await ns.delete(ConfigMap, 'notes')
    await respec({ listLabel: 'none' })
    let restore
    renderNotes(READS.current, () => {
      const backup = { metadata: { ...metadata, uid: undefined, resourceVersion: undefined } }
      restore ??= ns.create(ConfigMap, { ...backup, data: { ...data, note: 'edited' } })
      return restore
    })
    start()
    await expectBothEdits()
  })
})

describe('a deletion that the operator has yet to hear of', () => {
  let stored, child

  /** Resolves when the garbage collector has done its part, and only our finalizer is left. */
  async function remove(cascade) {
    await ns.kubectl(['delete', 'bundles.test.keelson.dev', 'b', `--cascade=${cascade}`, '--wait=false'])
    await ns.until(Bundle, 'b', { metadata: { finalizers: ['keelson.dev/cleanup'] } })
  }

  const reconcileAfter = (trigger) =>
    eventually(() => expect(traces.of(stored).flatMap(({ triggers }) => triggers)).toContain(trigger))

  async function expectOrphan() {
    const left = await ns.get(ConfigMap, 'kept')
    expect([left?.metadata.uid, left?.metadata.ownerReferences]).toEqual([child.metadata.uid, undefined])
  }

  beforeEach(async () => {
    await bundle({ objects: [configMap('kept')] })
    stored = await ns.settled(Bundle, 'b')
    child = await ns.get(ConfigMap, 'kept')
  })

  it('does not tie an orphan to the resource again', async () => {
    silence('/bundles?')
    await remove('orphan')
    await reconcileAfter('ConfigMap kept was edited')
    await expectOrphan()
  })

  it('does not do so in an edit that is under way, with the orphan unheard of too', async () => {
    silence('/configmaps?')
    let deletion
    hooks.render = ({ metadata }) => {
      if (metadata.uid !== stored.metadata.uid || metadata.generation === 1) return
      if (!deletion) silence('/bundles?')
      deletion ??= remove('orphan')
      return deletion
    }
    await respec({ objects: [configMap('kept', { a: 'b' })] })
    await eventually(() => expect(traces.of(stored).at(-1).generation).toBe(2))
    await expectOrphan()
  })

  it.each([
    ['orphan', 'keeps'],
    ['background', 'deletes'],
    ['foreground', 'deletes'],
  ])('with --cascade=%s, %s a cluster-scoped child', async (cascade, fate) => {
    await respec({ objects: [configMap('kept'), make(ClusterRole, { name: ns.name })] })
    await ns.settled(Bundle, 'b')
    await stop()
    await remove(cascade).finally(start)
    await eventually(async () => expect(await ns.get(Bundle, 'b')).toBeUndefined())
    expect((await ns.get(ClusterRole, ns.name)) ? 'keeps' : 'deletes').toBe(fate)
  })

  it.each([
    ['keeps', ['kept', 'other']],
    ['deletes', ['kept']],
    ['deletes', ['other']],
  ])('%s a cluster-scoped child if %j of two others were freed by hand', async (fate, freed) => {
    await respec({ objects: [configMap('kept'), configMap('other'), make(ClusterRole, { name: ns.name })] })
    await ns.settled(Bundle, 'b')
    await stop()
    for (const name of freed) await ns.patch(ConfigMap, name, { metadata: { ownerReferences: null } })
    await remove('background').finally(start)
    await ns.untilGone(Bundle, 'b')
    expect((await ns.get(ClusterRole, ns.name)) ? 'keeps' : 'deletes').toBe(fate)
  })

  it('does not make a child again that has been collected', async () => {
    silence('/bundles?')
    await remove('foreground')
    await reconcileAfter('ConfigMap kept was deleted')
    expect(proxy.requests.filter(({ pathname }) => pathname.endsWith(`${ns.name}/configmaps/kept`))).toHaveLength(1)
  })
})

describe('optional kinds', () => {
  const gadget = (settings) => make(Gadget, { name: 'g' }, { spec: { settings } })
  const warning = async () => conditionOf(await ns.get(Bundle, 'b'), 'Warning')?.message

  it('follows a CRD that comes, goes and comes again', async () => {
    await bundle({ objects: [gadget({ nested: { size: 1 } }), configMap('always')] })
    await ns.settled(Bundle, 'b')
    for (let round = 0; round < 2; round++) {
      await eventually(async () =>
        expect(await warning()).toBe(`Gadget g is left out: the cluster does not serve Gadget (${Gadget.apiVersion})`),
      )
      await cluster.installKind(Gadget)
      await ns.until(Gadget, 'g')
      await eventually(async () => expect(await warning()).toBeUndefined())
      await ns.edit(Gadget, 'g', { spec: { settings: { nested: { size: 2 } } } })
      await ns.until(Gadget, 'g', { spec: { settings: { nested: { size: 1 } } } })
      await ns.delete(CustomResourceDefinition, 'gadgets.gadgets.test.keelson.dev')
      await ns.untilGone(CustomResourceDefinition, 'gadgets.gadgets.test.keelson.dev')
    }
    await ns.settled(Bundle, 'b')
  })

  it.each([
    [403, 'True', 'Warning', 'not permitted to list gadgets (403)'],
    [503, 'False', 'Ready', 'gadgets cannot be listed'],
  ])('reports a %d as such, and lets it stop no other child', async (code, ready, type, message) => {
    await stop()
    await cluster.installKind(Gadget)
    proxy.intercept = (url, response) => url.pathname.endsWith('/gadgets') && response.writeHead(code).end()
    start()
    await bundle({ objects: [gadget({}), configMap('always')] })
    expect(conditionOf(await ns.settled(Bundle, 'b', ready), type).message).toContain(message)
    expect(await ns.get(ConfigMap, 'always')).toBeDefined()
    proxy.intercept = undefined
    await ns.until(Gadget, 'g')
  })

  it.each([
    ['its list fails', 500],
    ['its list is forbidden and discovery fails', 403],
  ])('does not take a kind for served, or for absent, while %s', async (_, code) => {
    await stop()
    proxy.intercept = ({ pathname }, response) =>
      pathname.includes(Gadget.apiVersion) && response.writeHead(pathname.endsWith('/gadgets') ? code : 500).end()
    const answers = []
    hooks.render = (_bundle, { serves }) => answers.push(serves(Gadget))
    start()
    await bundle({ objects: [configMap('depends')] })
    await ns.notReady(Bundle, 'b', 'gadgets cannot be listed')
    expect(answers).toEqual([])
    proxy.intercept = undefined
    await ns.until(ConfigMap, 'depends')
  })
})

it.each([
  ['the watch', (path) => path.endsWith('/bundles')],
  ['the watch and discovery', (path) => path.endsWith('/bundles') || path.endsWith(Bundle.apiVersion)],
])('resumes after %s has answered 404 for a moment (R7)', async (_, isRefused) => {
  let refusals = 0
  proxy.intercept = ({ pathname }, response) => isRefused(pathname) && ++refusals <= 2 && response.writeHead(404).end()
  for (const { response } of proxy.watches) if (response.req.url.includes('/bundles?')) response.end()
  await eventually(() => expect(refusals).toBeGreaterThan(1))
  await bundle({})
  await ns.settled(Bundle, 'b')
})

describe("a change of a child's status", () => {
  let renders

  const report = (message) =>
    ns.patch(
      Deployment,
      'app',
      { status: { conditions: [{ type: 'Probed', status: 'True', message }] } },
      { subresource: 'status' },
    )
  const reconciles = async () => traces.of(await ns.get(Bundle, 'b'))

  /** Resolves to how many renders it took. */
  async function reported(message) {
    const [before, last] = [renders, (await reconciles()).at(-1).id]
    await report(message)
    await eventually(async () => expect((await reconciles()).at(-1).id).not.toBe(last))
    return renders - before
  }

  async function settle(spec = {}, render = () => {}) {
    renders = 0
    hooks.render = ({ metadata }, context) => metadata.namespace === ns.name && ++renders && render(context)
    await bundle({ objects: [deployment('app')], ...spec })
    await ns.settled(Bundle, 'b')
  }

  const untilOnlyJudged = () => eventually(async () => expect(await reported(randomUUID())).toBe(0))

  it('is judged without a render, and what the last render has read still counts', async () => {
    await ns.create(Secret, { metadata: { name: 'source' }, stringData: { key: 'one' } })
    await settle({ copySecret: 'source' }, (context) => context.existing(Deployment)[0]?.spec)
    await untilOnlyJudged()
    expect(await reported('again')).toBe(0)
    expect((await reconciles()).at(-1).reads).toMatchObject([{ name: 'source', found: 1 }])

    await ns.patch(Secret, 'source', { stringData: { key: 'two' } })
    await ns.until(Secret, 'copy', { data: { key: btoa('two') } })
    await untilOnlyJudged()
    await ns.edit(Deployment, 'app', [
      { op: 'replace', path: '/spec/template/spec/containers/0/image', value: 'other' },
    ])
    await ns.until(Deployment, 'app', { spec: { template: { spec: { containers: [{ image: 'app' }] } } } })
  })

  it("is told from the removal of an autoscaler's entry in managedFields, which frees the replicas", async () => {
    await settle()
    await autoscale(2)
    await ns.until(Deployment, 'app', { status: { readyReplicas: 2 } })
    await untilOnlyJudged()
    const { managedFields } = (await ns.get(Deployment, 'app')).metadata
    const metadata = { managedFields: managedFields.filter(({ subresource }) => subresource !== 'scale') }
    await ns.patch(Deployment, 'app', { metadata })
    await ns.until(Deployment, 'app', { spec: { replicas: 0 } })
  })

  it('reaches a render that looks at it', async () => {
    let seen
    await settle({}, async (context) => {
      seen = (await context.current(Deployment, 'app'))?.status?.conditions?.find(
        ({ type }) => type === 'Probed',
      )?.message
    })
    for (const message of ['one', 'two', 'three', 'four']) {
      await report(message)
      await eventually(() => expect(seen).toBe(message))
    }
  })

  it('does not cancel the time that the last render has asked for', async () => {
    const due = new Date(clock.now().getTime() + 3_600_000)
    await settle({}, (context) => context.now < due && context.wakeAt(due))
    await untilOnlyJudged()
    const before = renders
    clock.advance(3_600_000)
    await eventually(() => expect(renders).toBe(before + 1))
  })
})

describe('reconciles', () => {
  it('retries a crash, shows it meanwhile, and delays no other resource', async () => {
    hooks.render = ({ metadata }) => {
      if (metadata.name === 'crashing') throw new TypeError('a bug')
    }
    await bundle({}, 'crashing')
    await bundle({}, 'sound')
    expect(conditionOf(await ns.settled(Bundle, 'crashing', 'False'))).toMatchObject({
      reason: 'ReconcileError',
      message: 'a bug',
    })
    await ns.settled(Bundle, 'sound')
    hooks.render = undefined
    await ns.settled(Bundle, 'crashing')
  })

  it('does not lose an edit of which the answer to its status write is the first news', async () => {
    const [watch] = [...proxy.watches].filter(({ response }) => response.req.url.includes('/bundles?'))
    hooks.render = async ({ metadata }) => {
      if (metadata.namespace !== ns.name || metadata.generation !== 2) return
      watch.answer.pause()
      await respec({ objects: [configMap('third')] })
    }
    await bundle({})
    await ns.settled(Bundle, 'b')
    await respec({ objects: [configMap('second')] })
    await ns.until(ConfigMap, 'third').finally(() => watch.answer.resume())
  })

  it('holds a deletion until finalize has succeeded, and removes only its own finalizer', async () => {
    hooks.finalize = () => Promise.reject(new Error('the other side is down'))
    await ns.create(Bundle, { metadata: { name: 'b', finalizers: ['example.test/theirs'] }, spec: {} })
    await ns.settled(Bundle, 'b')
    await ns.delete(Bundle, 'b')
    expect(conditionOf(await ns.settled(Bundle, 'b', 'False')).message).toBe('the other side is down')
    hooks.finalize = undefined
    await ns.until(Bundle, 'b', { metadata: { finalizers: ['example.test/theirs'] } })
  })

  it("takes an edit made while it was down before a restart's backlog", async () => {
    for (const name of ['a', 'b', 'z']) await bundle({}, name)
    for (const name of ['a', 'b', 'z']) await ns.settled(Bundle, name)
    await stop()
    await respec({ objects: [configMap('new')] }, 'z')
    const order = []
    hooks.render = ({ metadata }) => metadata.namespace === ns.name && order.push(metadata.name)
    start(1)
    await eventually(() => expect(order.slice(0, 3)).toEqual(['z', 'a', 'b']))
  })
})
