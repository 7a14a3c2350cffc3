import { afterEach, beforeAll, beforeEach, expect, it } from 'vitest'
import { Client } from '../src/kube/client.ts'
import { ConfigMap } from '../src/kube/kinds.ts'
import { listAndWatch } from '../src/kube/watch.ts'
import { connectCluster, eventually } from './support/cluster.ts'
import { faultProxy } from './support/proxy.ts'

let cluster, ns, proxy, client, stop, seen

beforeAll(async () => {
  cluster = await connectCluster()
})

beforeEach(async () => {
  ns = await cluster.namespace()
  proxy = await faultProxy(cluster.connection)
  client = new Client(proxy.connection)
  stop = new AbortController()
  seen = []
  await proxy.open()
})

afterEach(async () => {
  stop.abort()
  await Promise.all([client.close(), proxy.close()])
})

const add = (name) => ns.create(ConfigMap, { metadata: { name, labels: { test: 'watch' } } })
const lists = () => proxy.requests.filter((url) => !url.searchParams.has('watch'))
const watches = () => proxy.requests.filter((url) => url.searchParams.has('watch'))
const status = (code, details) => JSON.stringify({ kind: 'Status', code, message: `injected ${code}`, details })

/** Resolves once a first object has come through the watch. */
async function startWatching(options) {
  const query = { namespace: ns.name, labelSelector: 'test', signal: stop.signal, retryDelay: () => 10, ...options }
  void listAndWatch(client, ConfigMap, query, ({ type, object, items }) => {
    if (type !== 'listing')
      seen.push([type, ...(items ?? (object ? [object] : [])).map(({ metadata }) => metadata.name)].join(' '))
  })
  await eventually(() => expect(seen).toEqual(['listed']))
  await add('first')
  await eventually(() => expect(seen).toContain('changed first'))
}

function interceptOnce(matches, answer) {
  proxy.intercept = (url, response) => {
    if (!matches(url)) return false
    proxy.intercept = undefined
    answer(response)
    return true
  }
}

const isWatch = (url) => url.searchParams.has('watch')
const breakWatches = (how) => [...proxy.watches].map(how)

it.each([
  ['a reset', () => breakWatches(({ response }) => response.socket.resetAndDestroy())],
  ['a clean close', () => breakWatches(({ answer, response }) => answer.unpipe() && response.end())],
  [
    'a cut in the middle of an event',
    () => breakWatches(({ answer, response }) => answer.unpipe() && response.end('{"type":"ADD')),
  ],
  ['silence', () => breakWatches(({ answer }) => answer.unpipe())],
  [
    'a 429',
    () => {
      interceptOnce(isWatch, (response) => response.writeHead(429, { 'Retry-After': '0' }).end(status(429)))
      breakWatches(({ response }) => response.destroy())
    },
  ],
])('resumes after %s, missing nothing and listing no more', async (fault, inject) => {
  await startWatching(fault === 'silence' ? { silenceMs: 2000 } : {})
  inject()
  await add('second')
  await eventually(() =>
    expect(seen.filter((event) => event !== 'failed')).toEqual(['listed', 'changed first', 'changed second']),
  )
  expect(watches().length).toBeGreaterThan(1)
  expect(lists()).toHaveLength(1)
})

it.each([
  ['a 410 answer', (response) => response.writeHead(410).end(status(410))],
  ['a 410 event', (response) => response.end(`{"type":"ERROR","object":${status(410)}}\n`)],
  [
    'a version from the future',
    (response) =>
      response
        .writeHead(504, { 'Retry-After': '1' })
        .end(status(504, { causes: [{ reason: 'ResourceVersionTooLarge' }] })),
  ],
])('lists again after %s', async (_, answer) => {
  await startWatching()
  breakWatches(({ answer }) => answer.unpipe())
  await add('second')
  interceptOnce(isWatch, answer)
  breakWatches(({ response }) => response.destroy())
  await eventually(() => expect(seen.at(-1)).toBe('listed first second'))
})

it('outlasts a server that refuses connections', async () => {
  await startWatching()
  await proxy.close()
  await eventually(() => expect(seen.filter((event) => event === 'failed').length).toBeGreaterThan(3))
  await ns.delete(ConfigMap, 'first')
  await proxy.open()
  await eventually(() => expect(seen.at(-1)).toBe('deleted first'))
})

it('lists in pages, and starts over when the snapshot expires between them', async () => {
  await Promise.all(Array.from({ length: 501 }, (_, index) => add(`item-${index}`)))
  const list = () => client.list(ConfigMap, { namespace: ns.name, labelSelector: 'test' })
  const paged = await list()
  expect([paged.items.length, paged.items[500].kind, lists().length]).toEqual([501, 'ConfigMap', 2])

  interceptOnce(
    (url) => url.searchParams.has('continue'),
    (response) => response.writeHead(410).end(status(410)),
  )
  expect((await list()).items).toEqual(paged.items)
  expect(lists()).toHaveLength(6)
})

it('asks for smaller pages when the objects are large, and shrinks each as it arrives', async () => {
  const data = { text: 'x'.repeat(1_000_000) }
  for (let index = 0; index < 10; index++) {
    const metadata = { namespace: ns.name, name: `large-${index}`, labels: { test: 'yes' } }
    await client.create(ConfigMap, { apiVersion: 'v1', kind: 'ConfigMap', metadata, data })
  }
  const transform = ({ metadata, data }) => ({ metadata, length: data.text.length })
  const { items } = await client.list(ConfigMap, { namespace: ns.name, labelSelector: 'test', transform })
  expect(items.map(({ length }) => length)).toEqual(Array(10).fill(1_000_000))
  expect(lists().flatMap(({ searchParams }) => searchParams.getAll('limit'))).toEqual(['500', '42', '4', '4', '4'])
})

it('repeats a read after a reset, but never a write', async () => {
  const resetNext = () =>
    interceptOnce(
      () => true,
      (response) => response.socket.resetAndDestroy(),
    )
  const created = await add('first')
  resetNext()
  expect((await client.get(ConfigMap, created.metadata)).metadata.uid).toBe(created.metadata.uid)
  resetNext()
  await expect(client.patch(ConfigMap, created.metadata, { data: { a: 'b' } })).rejects.toMatchObject({
    code: 'ECONNRESET',
  })
})

it('reads while every connection for writes is waiting for an answer', async () => {
  const { metadata } = await add('first')
  proxy.intercept = (_url, _response, { method }) => method !== 'GET'
  const writes = Array.from({ length: 20 }, () => client.patch(ConfigMap, metadata, {}))
  const ended = Promise.allSettled(writes)
  await eventually(() => expect(proxy.requests).toHaveLength(16))
  expect((await client.get(ConfigMap, metadata)).metadata.uid).toBe(metadata.uid)
  await proxy.close()
  await ended
})
