import { expect, it } from 'vitest'
import { describeRequests } from './requests.ts'

const container = (cpu, memory, more) => ({ resources: { requests: { cpu, memory } }, ...more })
const claimOf = (storage) => ({ spec: { resources: { requests: { storage } } } })
const claim = (storage) => ({ apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: {}, ...claimOf(storage) })
const workload = (kind, replicas, pod, more) => ({
  apiVersion: 'apps/v1',
  kind,
  metadata: {},
  spec: { replicas, template: { spec: pod }, ...more },
})
const POD = { containers: [container('250m', '1Gi'), { resources: { limits: { memory: '512Mi' } } }] }
const stateful = (replicas) =>
  workload('StatefulSet', replicas, POD, { volumeClaimTemplates: ['10Gi', '5Gi'].map(claimOf) })

it('adds up pods and claims, and keeps apart what each node gets', () => {
  const daemons = workload('DaemonSet', undefined, { containers: [container('100m', '128Mi')] })
  expect(describeRequests([stateful(3), daemons, claim('1Gi')].map((after) => ({ after })))).toBe(
    '0.75 CPU, 4.5 GiB of memory, 46 GiB of disk; on each node 0.1 CPU, 128 MiB of memory',
  )
})

it('counts a sidecar beside the containers, and an init container in their place', () => {
  const initContainers = [container('2', '1Mi'), container('1', '1Gi', { restartPolicy: 'Always' })]
  expect(describeRequests([{ after: workload('Deployment', 1, { ...POD, initContainers }) }])).toBe(
    '2 CPU, 2.5 GiB of memory',
  )
})

it.each([
  [stateful(1), stateful(3), '+0.5 CPU, +3 GiB of memory, +30 GiB of disk'],
  [stateful(3), stateful(1), '-0.5 CPU, -3 GiB of memory'],
  [claim('10Gi'), claim('15Gi'), '+5 GiB of disk'],
  [stateful(2), stateful(2), undefined],
])('tells what a change adds or frees (%#)', (before, after, text) => {
  expect(describeRequests([{ before, after }], { signed: true })).toBe(text)
})
