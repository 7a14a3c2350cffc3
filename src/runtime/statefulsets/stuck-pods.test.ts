import fc from 'fast-check'
import { expect, it } from 'vitest'
import { stuckPods } from './stuck-pods.ts'

const NOW = new Date('2030-01-01T12:00:00Z')
const ago = (seconds) => new Date(NOW - seconds * 1000).toISOString()

const CRASHED = { terminated: { exitCode: 1, startedAt: ago(9), finishedAt: ago(8) } }
const CONTAINERS = {
  ready: { ready: true, state: { running: { startedAt: ago(5) } } },
  readyBetweenCrashes: { ready: true, restartCount: 4, state: { running: { startedAt: ago(1) } }, lastState: CRASHED },
  replaying: { state: { running: { startedAt: ago(5) } } },
  replayingAfterCrashes: { restartCount: 4, state: { running: { startedAt: ago(5) } }, lastState: CRASHED },
  crashing: { restartCount: 4, state: { waiting: { reason: 'CrashLoopBackOff' } }, lastState: CRASHED },
  unpulled: { state: { waiting: { reason: 'ImagePullBackOff' } } },
  unmounted: { state: { waiting: { reason: 'ContainerCreating' } } },
  unscheduled: undefined,
  terminating: { state: { running: { startedAt: ago(5) } } },
}

/** Such as `good crashing`. The revision `good` has rolled out, `bad` never did, and `new` is the latest. */
function pod(description, ordinal) {
  const [revision, state, seconds = 5] = description.split(' ')
  const container = CONTAINERS[state]
  const since = ago(seconds)
  return {
    kind: 'Pod',
    metadata: {
      name: `db-${ordinal}`,
      labels: { 'controller-revision-hash': revision },
      creationTimestamp: since,
      deletionTimestamp: state === 'terminating' ? since : undefined,
    },
    status: container && {
      conditions: [{ type: 'Ready', status: container.ready ? 'True' : 'False', lastTransitionTime: since }],
      containerStatuses: [{ name: 'db', restartCount: 0, ...container }],
    },
  }
}

/** By pod, the seconds until it is deleted. */
function waits(descriptions, spec = {}, annotations = {}) {
  const set = {
    metadata: { name: 'db', annotations },
    spec: { replicas: descriptions.length, ...spec },
    status: { currentRevision: 'good', updateRevision: 'new' },
  }
  const pods = descriptions.flatMap((text, place) => (text ? pod(text, place + (spec.ordinals?.start ?? 0)) : []))
  const seconds = (due) => Math.max(0, (due - NOW) / 1000)
  return Object.fromEntries(stuckPods(set, pods, NOW).map(({ pod, due }) => [pod.metadata.name, seconds(due)]))
}

const PARALLEL = { podManagementPolicy: 'Parallel' }
const partition = (place) => ({ updateStrategy: { rollingUpdate: { partition: place } } })

it.each(['crashing', 'unpulled', 'unmounted', 'unscheduled'])('deletes an outdated pod that is %s at once', (state) => {
  expect(waits(['good ready', `bad ${state}`])).toEqual({ 'db-1': 0 })
  expect(waits([`good ${state}`, 'good ready'])).toEqual({ 'db-0': 0 })
  expect(waits(['good ready', `new ${state}`])).toEqual({})
})

it('gives a pod that runs its time to recover', () => {
  expect(waits(['good replaying 60'])).toEqual({ 'db-0': 540 })
  expect(waits(['good replayingAfterCrashes 60'])).toEqual({ 'db-0': 540 })
  expect(waits(['good replaying 700'])).toEqual({ 'db-0': 0 })
  expect(waits(['bad replaying 10'])).toEqual({ 'db-0': 20 })
})

it('deletes in order only the pod that would be made again', () => {
  expect(waits(['good crashing', 'good crashing'])).toEqual({ 'db-0': 0 })
  for (const first of ['new replaying', 'good terminating', undefined])
    expect(waits([first, 'good crashing'])).toEqual({})
})

it('deletes in parallel all that are broken, and those that run one by one', () => {
  expect(waits(['good crashing', 'good crashing', 'new replaying'], PARALLEL)).toEqual({ 'db-0': 0, 'db-1': 0 })
  expect(waits(['good replaying 700', 'good replaying 700'], PARALLEL)).toEqual({ 'db-0': 0 })
  expect(waits(['new replaying 100', 'good replaying 700'], PARALLEL)).toEqual({ 'db-1': 500 })
  for (const other of ['good terminating', undefined])
    expect(waits(['good replaying 700', other], PARALLEL)).toEqual({})
})

it('counts a partition from the first ordinal', () => {
  const spec = { ...PARALLEL, ...partition(1), ordinals: { start: 5 } }
  expect(waits(['good crashing', 'bad crashing'], spec)).toEqual({ 'db-6': 0 })
})

it('leaves the pods alone under OnDelete, during a takeover, and beyond the replicas', () => {
  expect(waits(['bad crashing'], { updateStrategy: { type: 'OnDelete' } })).toEqual({})
  expect(waits(['bad crashing'], {}, { 'keelson.dev/held': 'abc' })).toEqual({})
  expect(waits(['new ready', 'bad crashing'], { replicas: 1 })).toEqual({})
})

it('never names a pod that is ready, up to date, terminating or below the partition', () => {
  const description = fc
    .tuple(fc.constantFrom('good', 'bad', 'new'), fc.constantFrom(...Object.keys(CONTAINERS)), fc.nat(2000))
    .map((parts) => parts.join(' '))
  const pods = fc.array(fc.option(description, { nil: undefined }), { maxLength: 5 })
  fc.assert(
    fc.property(pods, fc.constantFrom({}, PARALLEL), fc.nat(3), (descriptions, policy, first) => {
      for (const name of Object.keys(waits(descriptions, { ...policy, ...partition(first) }))) {
        const place = Number(name.slice(3))
        expect(descriptions[place]).not.toMatch(/^new | ready| terminating/)
        expect(place).toBeGreaterThanOrEqual(first)
      }
    }),
  )
})
