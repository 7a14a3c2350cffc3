import fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { emptyDisk, SimulatedIngester } from '../../../../sandbox/loki/ingester.ts'
import { advanceStep } from './progress.ts'
import { countOf, nextState, stepOf } from './steps.ts'

/** An index gateway's resync and its cached listing. */
const MINUTES_TO_QUERIERS = 6

/** Only what a step touches, since each reconcile takes a digest of it. */
const rendered = {
  metadata: { name: 'ingester' },
  spec: {
    replicas: 3,
    template: { metadata: { annotations: {} }, spec: { containers: [{ name: 'loki', args: [] }] } },
  },
}

/** Three ingesters at replication factor 1, their StatefulSet's controller, a bucket and the operator. Each acts when told. */
class World {
  wanted = rendered
  live = { ...rendered, metadata: { ...rendered.metadata, generation: 1 } }
  bucket = { isDown: false, indexed: new Map() }
  disks = [emptyDisk(), emptyDisk(), emptyDisk()]
  /** What each ordinal has acknowledged. */
  lines = [[], [], []]
  pods = []
  #current = rendered.spec.template
  #uids = 0

  constructor() {
    for (let steps = 0; steps < 4; steps++) this.control()
  }

  #start(ordinal) {
    const { template: update, updateStrategy } = this.live.spec
    const template = ordinal < (updateStrategy?.rollingUpdate.partition ?? 0) ? this.#current : update
    const metadata = { ...template.metadata, name: `ingester-${ordinal}`, uid: String(this.#uids++) }
    const loki = new SimulatedIngester(
      metadata.name,
      template.spec.containers[0].args,
      this.disks[ordinal],
      this.bucket,
    )
    this.pods[ordinal] = { metadata, template, loki }
  }

  #remove() {
    const found = (line) => this.bucket.indexed.get(line) >= MINUTES_TO_QUERIERS
    expect(
      this.lines[this.pods.length - 1].filter((line) => !found(line)),
      'lines that no query finds',
    ).toEqual([])
    this.pods.pop()
  }

  control() {
    const { replicas, template, updateStrategy } = this.live.spec
    const isUpdated = (pod) => JSON.stringify(pod.template) === JSON.stringify(template)
    const outdated = this.pods.findLastIndex((pod) => !isUpdated(pod))
    if (this.pods.length < replicas) this.#start(this.pods.length)
    else if (this.pods.length > replicas) this.#remove()
    else if (outdated >= (updateStrategy?.rollingUpdate.partition ?? 0)) this.#start(outdated)
    if (this.pods.every(isUpdated)) this.#current = template
    this.live.status = {
      observedGeneration: this.live.metadata.generation,
      replicas: this.pods.length,
      readyReplicas: this.pods.length,
      updatedReplicas: this.pods.filter(isUpdated).length,
      currentRevision: JSON.stringify(this.#current),
      updateRevision: JSON.stringify(template),
    }
    expect(this.pods.filter(({ loki }) => !loki.hasTokens).length, 'ingesters without tokens').toBeLessThan(2)
  }

  async reconcile() {
    const { live, wanted, outcome } = this
    const pod = this.pods[countOf(live) - 1]
    const next = countOf(live) > countOf(wanted) ? nextState(wanted, { live, pod, outcome }) : wanted
    const generation = live.metadata.generation + Number(JSON.stringify(next.spec) !== JSON.stringify(live.spec))
    this.live = { ...next, metadata: { ...next.metadata, generation }, status: live.status }
    const step = stepOf(next.spec.template)
    if (!step || stepOf(pod) !== step) return
    const { name, uid } = pod.metadata
    const send = async (method, path) => pod.loki.answer(method, path).body
    this.progress = await advanceStep(step, name, send, this.lookedAt === uid ? this.progress : undefined)
    this.lookedAt = uid
    if (['done', 'writable'].includes(this.progress.state)) this.outcome = { podUid: uid, result: this.progress.state }
  }

  push() {
    for (const [ordinal, { loki }] of this.pods.entries()) {
      if (!loki.hasTokens) continue
      const line = `${ordinal}/${this.lines[ordinal].length}`
      this.lines[ordinal].push(line)
      loki.push(line)
    }
  }

  work() {
    for (const { loki } of this.pods) loki.work()
  }

  minute() {
    for (const [line, age] of this.bucket.indexed) this.bucket.indexed.set(line, age + 1)
    for (const { loki } of this.pods) loki.uploadIndex()
  }

  /** Everybody acts once. */
  async round() {
    for (const actor of ['push', 'reconcile', 'control', 'work', 'minute']) await this[actor]()
  }

  async rounds(count) {
    for (let done = 0; done < count; done++) await this.round()
  }

  killOperator() {
    this.lookedAt = undefined
  }

  evict(ordinal) {
    if (ordinal < Math.min(this.pods.length, countOf(this.live))) this.#start(ordinal)
  }

  setBucket(number) {
    this.bucket.isDown = number === 0
  }

  scale(ordinal) {
    this.wanted = { ...this.wanted, spec: { ...this.wanted.spec, replicas: ordinal + 1 } }
  }

  edit(number) {
    this.wanted = structuredClone(this.wanted)
    this.wanted.spec.template.metadata.annotations.edit = String(number)
  }
}

it('removes an ingester only once queries find all its lines, whatever happens meanwhile', async () => {
  const action = fc.constantFrom(
    ...['push', 'reconcile', 'control', 'work', 'minute', 'killOperator', 'evict', 'setBucket', 'scale', 'edit'],
  )
  const events = fc.array(fc.tuple(action, fc.nat(2), fc.nat(6)), { minLength: 15, maxLength: 30 })
  await fc.assert(
    fc.asyncProperty(events, async (happenings) => {
      const world = new World()
      world.scale(0)
      for (const [name, argument, rounds] of happenings) {
        await world[name](argument)
        await world.rounds(Math.max(0, rounds - 2))
      }
      world.setBucket(1)
      await world.rounds(50)
      expect(world.pods.map(({ template }) => template)).toEqual(
        Array(countOf(world.wanted)).fill(world.wanted.spec.template),
      )
    }),
    { numRuns: 50 },
  )
})

describe('while the bucket takes no writes', () => {
  it.each(['flushing', 'uploading'])('an ingester that is %s stays, and then goes on', async (state) => {
    const world = new World()
    world.scale(1)
    const step = state === 'flushing' ? 'flush' : 'upload'
    while (stepOf(world.live.spec.template) !== step)
      for (const actor of ['push', 'control', 'work', 'reconcile']) await world[actor]()
    world.setBucket(0)
    await world.rounds(30)
    expect([world.pods.length, world.progress]).toMatchObject([3, { state, writes: { areFailing: true } }])
    world.setBucket(1)
    await world.rounds(20)
    expect(world.pods).toHaveLength(2)
  })
})

describe('a look at an ingester', () => {
  const ring = (member) => JSON.stringify({ shards: [{ id: 'a', ...member }] })
  const look = (step, member, metrics) =>
    advanceStep(step, 'a', async (_method, path) => (path === '/ring' ? ring(member) : metrics))
  const rounds = (store, period, status, count) =>
    `loki_${store}_shipper_tables_upload_operation_total{component="${period}",status="${status}"} ${count}\n`

  it('waits for its replay, and starts over if it has tokens', async () => {
    expect(await look('flush', { state: 'PENDING' })).toEqual({ state: 'joining' })
    expect(await look('flush', { id: 'b', state: 'ACTIVE' })).toEqual({ state: 'joining' })
    expect(await look('upload', { state: 'ACTIVE', tokens: [7] })).toEqual({ state: 'writable' })
  })

  it('takes no missing metric for zero', async () => {
    await expect(look('flush', { state: 'ACTIVE' }, 'up 1\n')).rejects.toThrow('lack loki_ingester_flush_queue_length')
    await expect(look('upload', { state: 'ACTIVE' }, 'up 1\n')).rejects.toThrow('count no uploads')
  })

  it('waits for the index of every period, and longer for BoltDB', async () => {
    const done = rounds('tsdb', 'new', 'success', 9)
    const upload = (others) => look('upload', { state: 'ACTIVE' }, done + others)
    expect(await upload('')).toEqual({ state: 'done' })
    expect(await upload(rounds('tsdb', 'old', 'failure', 9))).toMatchObject({ writes: { areFailing: true } })
    expect(await upload(rounds('boltdb', 'old', 'success', 9))).toMatchObject({ minutesLeft: 4 })
  })
})
