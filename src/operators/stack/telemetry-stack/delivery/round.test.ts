import { once } from 'node:events'
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'
import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest'
import { agentCheck } from './agent.ts'
import { bucketCheck } from './bucket.ts'
import { DELIVERING_GAUGE } from './gauges.ts'
import { lineCheck } from './line.ts'
import { advance } from './round.ts'
import { deliveryOf } from './sync.ts'

/** As Loki 3.7.3 logs it. */
const FLUSH_LOG =
  'level=error caller=flush.go:262 org_id=keelson-probe msg="failed to flush" retries=3 err="failed to flush chunks: ' +
  'store put chunk: upload s3 object: Put \\"http://10.0.0.7:9000/logs?sig=secret\\": The specified bucket does not exist, num_chunks: 1, labels: {a=\\"b\\"}"'

let server, url, pipeline, round, latencies

/** One server stands for every hop. `pipeline` has their state, and in `answers` what a path gives in place of its work. */
beforeEach(async () => {
  vi.useFakeTimers({ toFake: ['Date'] })
  pipeline = { lines: [], stored: 0, failed: 0, files: 3, sent: 1, refused: 0, queued: 0, pushes: 0, answers: {} }
  ;[round, latencies] = [undefined, []]
  const work = {
    '/v1/logs': (body) => pipeline.lines.push(body.resourceLogs[0].scopeLogs[0].logRecords[0].body.stringValue),
    '/loki/api/v1/query_range': () => JSON.stringify({ data: { result: [{ values: pipeline.lines }] } }),
    '/loki/api/v1/push': () => pipeline.pushes++,
    '/metrics': () =>
      `loki_ingester_chunks_stored_total{tenant="shop"} ${Date.now()}\n` +
      `loki_ingester_chunks_stored_total{tenant="keelson-probe"} ${pipeline.stored}\n` +
      `loki_ingester_chunks_flush_failures_total ${pipeline.failed}\n`,
    '/agent': () =>
      `otelcol_fileconsumer_open_files ${pipeline.files}\notelcol_exporter_queue_size{exporter="a"} ${pipeline.queued}\n` +
      `otelcol_exporter_sent_log_records ${pipeline.sent}\notelcol_exporter_send_failed_log_records ${pipeline.refused}\n`,
  }
  server = createServer(async (request, response) => {
    const [path] = request.url.split('?')
    const body = request.method === 'POST' ? await json(request) : undefined
    const [status, text] = pipeline.answers[path] ?? [200, work[path](body)]
    response.writeHead(status).end(String(text))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  url = `http://127.0.0.1:${server.address().port}`
})
afterEach(() => {
  vi.useRealTimers()
  server.close()
})

async function stepAfter(seconds) {
  vi.setSystemTime(Date.now() + seconds * 1000)
  const target = { name: 'shop', tenant: 'shop', collector: { url }, loki: { write: url, read: url } }
  const checks = () => [
    bucketCheck(target),
    lineCheck(target, (taken) => latencies.push(taken)),
    agentCheck(`${url}/agent`),
  ]
  const ingesters = [{ id: 'one', url, log: async () => FLUSH_LOG }]
  round = await advance(round, checks, { signal: new AbortController().signal, ingesters })
  return round.finding
}

it("is proved once the probe's own chunk is stored, and then rests until its five minutes are over", async () => {
  expect([await stepAfter(0), await stepAfter(5)]).toEqual([{ state: 'open' }, { state: 'open' }])
  pipeline.stored++
  expect([await stepAfter(5), round.pauseMs]).toEqual([{ state: 'proved' }, 290_000])
  expect([pipeline.lines.length, pipeline.pushes, latencies.length]).toEqual([1, 1, 1])
  expect([await stepAfter(290), pipeline.lines.length, pipeline.pushes]).toEqual([{ state: 'open' }, 2, 2])
})

it("gives the object store's error, with no address, signature or label, until a chunk is stored", async () => {
  await stepAfter(0)
  pipeline.failed++
  expect(await stepAfter(30)).toEqual({
    state: 'failing',
    reason: 'BucketNotWritable',
    message:
      'Loki cannot write to the bucket: upload s3 object: Put "http://…/logs": The specified bucket does not exist',
  })
  pipeline.stored++
  expect([await stepAfter(15), pipeline.pushes]).toEqual([{ state: 'proved' }, 1])
})

it.each([
  [
    'CollectorFailing',
    'the collector answers 503: refused',
    { answers: { '/v1/logs': [503, '{"code":14,"message":"refused"}'] } },
  ],
  ['LineLost', 'acknowledged a line that Loki does not have', { answers: { '/v1/logs': [200, '{}'] } }],
  ['LokiNotReadable', 'answers 500: no querier', { answers: { '/loki/api/v1/query_range': [500, 'no querier\n'] } }],
  [
    'LokiNotWritable',
    'answers 500: empty ring',
    { answers: { '/loki/api/v1/push': [500, 'empty ring'], '/v1/logs': [503, ''] } },
  ],
  ['AgentNotShipping', 'finds no log file', { files: 0, sent: 0 }],
  ['AgentNotShipping', 'refused for good', { sent: 0, refused: 4 }],
  ['AgentNotShipping', 'cannot send', { queued: 9 }],
])('fails with %s, but not at once: %s', async (reason, words, fault) => {
  Object.assign(pipeline, fault)
  expect(await stepAfter(0)).toEqual({ state: 'open' })
  pipeline.stored++
  expect(await stepAfter(75)).toEqual({ state: 'failing', reason, message: expect.stringContaining(words) })
})

it('proves nothing either way where a login of the user keeps it out', async () => {
  pipeline.answers['/v1/logs'] = [401, 'sign in']
  await stepAfter(0)
  pipeline.stored++
  expect(await stepAfter(30)).toEqual({ state: 'unproved', message: 'the collector answers 401: sign in' })
})

it('proves nothing of an agent that has had nothing to ship', async () => {
  pipeline.sent = 0
  await stepAfter(0)
  pipeline.stored++
  expect(await stepAfter(30)).toMatchObject({ state: 'unproved' })
})

describe('the status', () => {
  const condition = (type, status, reason) => ({ type, status, reason, message: 'why', observedGeneration: 1 })
  const PROVED = [condition('Ready', 'True', 'PartsReady'), condition('Delivering', 'True', 'Delivered')]
  const FAILED = ['Ready', 'Delivering', 'Stalled'].map((type) =>
    condition(type, type === 'Stalled' ? 'True' : 'False', 'LineLost'),
  )
  const failing = (reason) => ({ state: 'failing', reason, message: 'why' })

  it.each([
    ['waits for the first round', [], 1, { state: 'open' }, true, ['Unknown Probing', 'waiting']],
    ['stays ready during the next round', PROVED, 1, { state: 'open' }, true, ['True Delivered']],
    ['waits for a round after an edit', PROVED, 2, { state: 'open' }, true, ['True Delivered', 'waiting']],
    ['stays stalled during the next round', FAILED, 1, { state: 'open' }, true, ['False LineLost', 'stalled']],
    ['stalls on a failure', PROVED, 1, failing('LineLost'), true, ['False LineLost', 'stalled']],
    ['does not stall while the pods start', [], 1, failing('CollectorFailing'), false, ['False CollectorFailing']],
    ['blames the bucket even then', [], 1, failing('BucketNotWritable'), false, ['False BucketNotWritable', 'stalled']],
    [
      'does not wait where nothing can be proved',
      [],
      1,
      { state: 'unproved', message: 'why' },
      true,
      ['Unknown Unproved'],
    ],
  ])('%s', (_, conditions, generation, finding, isUp, expected) => {
    const problems = []
    const stack = { metadata: { generation }, status: { observedGeneration: 1, conditions } }
    const { status, reason } = deliveryOf(stack, finding, isUp, { report: ({ severity }) => problems.push(severity) })
    expect([`${status} ${reason}`, ...problems]).toEqual(expected)
  })
})

it.each([
  ['True', [1]],
  ['False', [0]],
  ['Unknown', []],
])('exports the condition %s as %j', (status, values) => {
  const stack = {
    metadata: { namespace: 'obs', name: 'shop' },
    status: { conditions: [{ type: 'Delivering', status, reason: 'Why' }] },
  }
  expect(DELIVERING_GAUGE.series(stack)).toEqual(
    values.map((value) => [{ namespace: 'obs', name: 'shop', reason: 'Why' }, value]),
  )
})

it('takes a hop for out of reach only when it is so twice running, and goes on trying it', async () => {
  await stepAfter(0)
  pipeline.stored++
  pipeline.answers['/metrics'] = [401, 'sign in']
  expect(await stepAfter(30)).toEqual({ state: 'open' })
  expect([(await stepAfter(5)).state, round.pauseMs]).toEqual(['unproved', 60_000])
  delete pipeline.answers['/metrics']
  expect(await stepAfter(60)).toEqual({ state: 'proved' })
})
