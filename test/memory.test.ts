// A namespace with more in it than the caches have room for, and a small operator that runs in this process.
import { afterAll, beforeAll, expect, it } from 'vitest'
import * as z from 'zod'
import { ConfigMap, make } from '../src/kube/kinds.ts'
import { customResourceDefinition } from '../src/runtime/api/crd.ts'
import { cached, defineController, defineKind, object } from '../src/runtime/index.ts'
import { createLogger } from '../src/runtime/log.ts'
import { runControllers } from '../src/runtime/manager.ts'
import { connectCluster, eventually } from './support/cluster.ts'

const kind = (name, spec, status) =>
  defineKind({
    apiVersion: 'memory.test.keelson.dev/v1',
    kind: name,
    plural: `${name.toLowerCase()}s`,
    description: 'For tests.',
    spec: object(spec),
    status,
  })
const Page = kind('Page', { text: z.string() }, { printed: z.number().optional() })
const Book = kind('Book', {}, { letters: z.number().optional() })

const pages = defineController({
  for: Page,
  owns: [ConfigMap],
  render: ({ metadata, spec }) => [make(ConfigMap, { name: metadata.name }, { data: { text: spec.text } })],
  sync(page, context) {
    const run = async () => context.self.latest().spec.text.length
    return context.effect({ id: 'print', lane: { name: 'printer', width: 1 }, input: page.metadata.generation, run })
  },
  status: (_, { synced }) => ({ printed: synced?.value }),
})

const books = defineController({
  for: Book,
  owns: [],
  reads: [cached(Page)],
  render: () => [],
  status: async (_book, _result, context) => ({
    letters: (await context.list(Page)).reduce((sum, { spec }) => sum + spec.text.length, 0),
  }),
})

// With their children, half as much again as a namespace may have cached.
const [COUNT, LETTERS] = [12, 1_000_000]
const stopping = new AbortController()
let ns, running

beforeAll(async () => {
  const cluster = await connectCluster()
  for (const each of [Page, Book]) await cluster.installCrd(customResourceDefinition(each), each)
  ns = await cluster.namespace()
  running = runControllers([pages, books], {
    connection: cluster.connection,
    log: createLogger('silent'),
    signal: stopping.signal,
    installation: { name: 'memory', namespaces: [ns.name] },
  })
})
afterAll(async () => {
  stopping.abort()
  await running
  // Other tests' operators watch the children too.
  await ns.kubectl(['delete', 'pages,configmaps', '--all', '--wait=false'])
})

it('reconciles, repairs and lists what its caches have no room for', async () => {
  for (let index = 1; index <= COUNT; index++) {
    await ns.create(Page, { metadata: { name: `p${index}` }, spec: { text: 'x'.repeat(LETTERS) } })
    await ns.until(Page, `p${index}`, { status: { printed: LETTERS } })
  }
  await ns.create(Book, { metadata: { name: 'b' }, spec: {} })
  await ns.until(Book, 'b', { status: { letters: COUNT * LETTERS } })

  const last = `p${COUNT}`
  await ns.patch(Page, last, { spec: { text: 'y'.repeat(LETTERS - 1) } })
  await ns.until(Page, last, { status: { printed: LETTERS - 1 } })
  await ns.until(Book, 'b', { status: { letters: COUNT * LETTERS - 1 } })

  await ns.patch(ConfigMap, last, { data: { text: 'z'.repeat(LETTERS) } }, { fieldManager: 'someone' })
  await eventually(async () => expect((await ns.get(ConfigMap, last)).data.text[0]).toBe('y'))
})
