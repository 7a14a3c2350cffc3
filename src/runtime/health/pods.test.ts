import { describe, expect, it } from 'vitest'
import { podHealth } from './pods.ts'

const NOW = new Date('2030-01-01T12:00:00Z')
const ago = (seconds) => new Date(NOW - seconds * 1000).toISOString()

const problemOf = (container, status) =>
  podHealth(
    {
      kind: 'Pod',
      metadata: { namespace: 'shop', name: 'web-0' },
      status: {
        phase: 'Running',
        conditions: [{ type: 'Ready', status: container.ready ? 'True' : 'False' }],
        containerStatuses: [{ name: 'app', image: 'web:9', restartCount: 4, ...container }],
        ...status,
      },
    },
    NOW,
  ).problem

const waiting = (reason, message) => ({ state: { waiting: { reason, message } } })
const unconfigured = (message) => waiting('CreateContainerConfigError', message)
const run = (seconds, ending) => ({ terminated: { startedAt: ago(900), finishedAt: ago(900 - seconds), ...ending } })
const CRASH = run(2, { exitCode: 1 })

it.each([
  [
    unconfigured("couldn't find key token in Secret shop/api"),
    'MissingKey',
    'Add the key token: kubectl -n shop edit secret/api',
  ],
  [unconfigured('secret "api" not found'), 'MissingObject', 'Create the secret api'],
  [unconfigured('runs as root'), 'CreateContainerConfigError', 'See kubectl -n shop describe pod/web-0'],
  [
    { ...waiting('CrashLoopBackOff'), lastState: run(2, { exitCode: 137, reason: 'OOMKilled' }) },
    'CrashLoop',
    'Raise its memory limit in the resource',
  ],
])("reads the kubelet's report %j", (container, reason, next) => {
  expect(problemOf(container)).toMatchObject({ severity: 'stalled', reason, next })
})

it('has the same words for a failed pull and for the wait after it', () => {
  const problem = problemOf(waiting('ErrImagePull', 'no such tag'))
  expect(problem).toMatchObject({ severity: 'stalled', reason: 'ImagePull' })
  expect(problemOf(waiting('ImagePullBackOff', 'Back-off pulling image'))).toEqual(problem)
})

describe('a crash loop', () => {
  const LOOP = problemOf({ ...waiting('CrashLoopBackOff'), lastState: CRASH })

  it.each([
    ['has just exited', { state: CRASH }],
    ['runs again, and is not ready', { state: { running: { startedAt: ago(100) } } }],
    ['runs again, and is ready for lack of a probe', { state: { running: { startedAt: ago(1) } }, ready: true }],
  ])('is the same problem while the container %s', (_, container) => {
    expect(LOOP).toMatchObject({ severity: 'stalled', reason: 'CrashLoop' })
    expect(problemOf({ ...container, lastState: CRASH })).toEqual(LOOP)
  })

  it('is over once the container has been ready for 30 s', () => {
    expect(problemOf({ state: { running: { startedAt: ago(31) } }, ready: true, lastState: CRASH })).toBeUndefined()
  })

  it.each([
    ['the first restart', { restartCount: 1, lastState: CRASH }],
    ['a crash after a long run', { lastState: run(700, { exitCode: 1 }) }],
  ])('is not %s', (_, container) => {
    const problem = problemOf({ ...waiting('CrashLoopBackOff'), ...container })
    expect(problem).toMatchObject({ severity: 'waiting', reason: 'Restarting' })
  })

  it('is found in an init container', () => {
    const init = { name: 'setup', restartCount: 3, ...waiting('CrashLoopBackOff'), lastState: CRASH }
    const { message } = problemOf(waiting('PodInitializing'), { phase: 'Pending', initContainerStatuses: [init] })
    expect(message).toContain('container setup is in a crash loop')
  })
})
