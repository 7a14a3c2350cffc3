// How the runtime turns what a hook reports into a status, with a small operator that runs in this process.
import { afterAll, beforeAll, beforeEach, expect, it } from 'vitest'
import * as z from 'zod'
import { ConfigMap, Event, make } from '../src/kube/kinds.ts'
import { inShard, viewed } from '../src/runtime/advanced.ts'
import { customResourceDefinition } from '../src/runtime/api/crd.ts'
import { cached, defineController, defineKind, object, optional, ProblemError } from '../src/runtime/index.ts'
import { createLogger } from '../src/runtime/log.ts'
import { runControllers } from '../src/runtime/manager.ts'
import { conditionOf, connectCluster, eventually } from './support/cluster.ts'

const kind = (name, spec, status) =>
  defineKind({
    apiVersion: 'results.test.keelson.dev/v1',
    kind: name,
    plural: `${name.toLowerCase()}s`,
    description: 'For tests.',
    spec: object(spec),
    status,
  })
const Task = kind('Task', { round: z.number().default(0) }, { notes: z.string().optional() })
const Note = kind('Note', { text: z.string() })
const OURS = { shard: 'ours' }

let cluster, ns, stop, hooks

const controller = defineController({
  for: Task,
  owns: [ConfigMap],
  reads: [optional(viewed(inShard(cached(Note, { matchLabels: { filed: 'yes' } })), ({ spec }) => spec.text))],
  render: (task, context) => hooks.render?.(task, context) ?? [],
  sync: (task, context) => hooks.sync?.(task, context),
  status: (task, result, context) => hooks.status?.(task, result, context) ?? {},
})

function start() {
  const stopping = new AbortController()
  const running = runControllers([controller], {
    connection: cluster.connection,
    log: createLogger('silent'),
    signal: stopping.signal,
    installation: { name: 'results', labelSelector: 'shard=ours', namespaces: [ns.name] },
  })
  stop = () => {
    stopping.abort()
    return running
  }
}

beforeAll(async () => {
  cluster = await connectCluster()
  await cluster.installCrd(customResourceDefinition(Task), Task)
})
beforeEach(async () => {
  await stop?.()
  hooks = {}
  ns = await cluster.namespace()
  start()
})
afterAll(() => stop())

const create = () => ns.create(Task, { metadata: { name: 't', labels: OURS }, spec: {} })
const active = ({ status }) => status.conditions.filter((one) => one.status === 'True').map(({ type }) => type)
const events = async () => (await ns.list(Event)).map(({ message, count }) => `${count} ${message}`).sort()

async function nextRound(round, ready) {
  await ns.patch(Task, 't', { spec: { round } })
  return ns.settled(Task, 't', ready)
}

it.each([
  ['waiting', 'Reconciling'],
  ['retrying', 'Reconciling'],
  ['stalled', 'Stalled'],
])(
  'applies the children after a reported %s problem and none after a thrown one, and prunes after neither',
  async (severity, type) => {
    const problem = { severity, reason: 'Busy', message: 'is taken', path: ['spec', 'round'], next: 'Pick another' }
    hooks.render = ({ spec: { round } }, { report }) => {
      if (round === 1) report(problem)
      if (round === 2) throw new ProblemError(problem)
      return [make(ConfigMap, { name: `round-${round}` }, {})]
    }
    const children = () => ns.names(ConfigMap, { labelSelector: 'keelson.dev/owner-uid' })
    await create()
    await ns.settled(Task, 't')
    for (const round of [1, 2]) {
      const task = await nextRound(round, 'False')
      expect([active(task), await children()]).toEqual([[type], ['round-0', 'round-1']])
      expect(task.status.problems).toEqual([{ ...problem, path: undefined, field: 'spec.round' }])
    }
    const task = await nextRound(3)
    expect([task.status.conditions.length, task.status.problems, await children()]).toEqual([1, undefined, ['round-3']])
  },
)

it('is not ready while an effect fails, whatever the status hook says', async () => {
  let isDown = true
  const run = async () => (isDown ? Promise.reject(new Error('the chat is down')) : 'sent')
  hooks.sync = (_, { effect }) => void effect({ id: 'send', lane: { name: 'chat', width: 1 }, input: 1, run })
  hooks.status = () => ({ conditions: { Ready: { status: 'True' } } })
  await create()
  const task = await ns.settled(Task, 't', 'False')
  expect([active(task), conditionOf(task).message]).toEqual([['Reconciling'], 'the chat is down'])
  isDown = false
  await ns.settled(Task, 't')
})

it('gives an Event to a warning whose text is part of an earlier one (R17), and none again after a restart', async () => {
  hooks.render = ({ spec: { round } }, { warn, report }) => {
    warn([], round === 0 ? 'no Secret web-2' : 'no Secret web')
    if (round > 0) report({ severity: 'stalled', reason: 'Stuck', message: 'stuck' })
    if (round === 3) warn([], 'the end')
  }
  await create()
  await ns.settled(Task, 't')
  await nextRound(1, 'False')
  await eventually(async () => expect(await events()).toEqual(['1 no Secret web', '1 no Secret web-2', '1 stuck']))
  await stop()
  start()
  await nextRound(2, 'False')
  // Events are written in order, so no earlier one is still to come.
  await nextRound(3, 'False')
  await eventually(async () => expect(await events()).toContain('1 the end'))
  expect(await events()).toHaveLength(4)
})

it('combines cached, inShard, viewed and optional', async () => {
  hooks.status = async (_, __, { list }) => ({ notes: (await list(Note)).map(({ spec }) => spec.text).join() })
  await create()
  await ns.until(Task, 't', { status: { notes: '' } })

  await cluster.installCrd(customResourceDefinition(Note), Note)
  const note = (name, labels) => ns.create(Note, { metadata: { name, labels }, spec: { text: name } })
  await note('unfiled', OURS)
  await note('theirs', { shard: 'theirs', filed: 'yes' })
  await note('seen', { ...OURS, filed: 'yes' })
  await ns.until(Task, 't', { status: { notes: 'seen' } })

  await ns.patch(Note, 'seen', { spec: { text: 'changed' } })
  await ns.until(Task, 't', { status: { notes: 'changed' } })
})
