import { expect, it } from 'vitest'
import { podVerdict } from './pods.ts'

const podWith = (container) => ({
  kind: 'Pod',
  metadata: { namespace: 'shop', name: 'web-0' },
  status: { phase: 'Pending', containerStatuses: [{ name: 'app', restartCount: 4, ...container }] },
})
const unconfigured = (message) => ({ state: { waiting: { reason: 'CreateContainerConfigError', message } } })

it.each([
  [
    unconfigured("couldn't find key token in Secret shop/api"),
    'MissingKey',
    'Add the key token: kubectl -n shop edit secret/api',
  ],
  [unconfigured('secret "api" not found'), 'MissingObject', 'Create the secret api'],
  [unconfigured('runs as root'), 'CreateContainerConfigError', 'See kubectl -n shop describe pod/web-0'],
  [
    {
      state: { waiting: { reason: 'CrashLoopBackOff' } },
      lastState: { terminated: { exitCode: 137, reason: 'OOMKilled' } },
    },
    'CrashLoop',
    'Raise its memory limit in the resource above',
  ],
])("reads the kubelet's report %j", (container, cause, next) => {
  expect(podVerdict(podWith(container))).toMatchObject({ state: 'failed', cause, next })
})
