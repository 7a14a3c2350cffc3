import { expect } from 'vitest'
import { Deployment, Pod, Secret, StatefulSet } from '../../src/kube/kinds.ts'
import { LokiStack } from '../../src/operators/loki/api/lokistack.ts'
import { conditionOf, eventually } from './cluster.ts'

export const V13 = { version: 'v13', effectiveDate: '2024-05-01' }

/** The host is a Service's bare name, so each namespace has a bucket of its own. */
export function bucket(values = {}, name = 'bucket') {
  const stringData = {
    endpoint: 'http://store:9000',
    bucketnames: 'logs',
    access_key_id: 'demo',
    access_key_secret: 'demo',
    ...values,
  }
  return { apiVersion: 'v1', kind: 'Secret', metadata: { name }, stringData }
}

export function stack(spec = {}, name = 'logs') {
  return {
    apiVersion: LokiStack.apiVersion,
    kind: LokiStack.kind,
    metadata: { name },
    spec: {
      size: '1x.demo',
      storageClassName: 'plain',
      storage: { secret: { name: 'bucket', type: 's3' }, schemas: [V13] },
      ...spec,
    },
  }
}

/** Creates a further stack in a namespace, with a Secret and a bucket of its name. */
export async function createNeighbour(ns, name, spec = {}) {
  await ns.create(Secret, bucket({ bucketnames: name }, name))
  return ns.create(LokiStack, stack({ storage: { secret: { name, type: 's3' }, schemas: [V13] }, ...spec }, name))
}

export function alert(name, expr = 'sum(rate({app="press"} [5m])) > 3', metadata = {}) {
  return {
    apiVersion: LokiStack.apiVersion,
    kind: 'AlertingRule',
    metadata: { name, ...metadata },
    spec: { tenantID: 'pears', groups: [{ name: 'press', rules: [{ alert: 'Jammed', expr }] }] },
  }
}

export const STATIC_TENANTS = {
  mode: 'static',
  authentication: [
    {
      tenantName: 'pears',
      tenantId: 'pears',
      oidc: { secret: { name: 'oidc' }, issuerURL: 'https://id.example.test' },
    },
  ],
  authorization: {
    roles: [{ name: 'reader', resources: ['logs'], tenants: ['pears'], permissions: ['read'] }],
    roleBindings: [{ name: 'readers', roles: ['reader'], subjects: [{ kind: 'group', name: 'staff' }] }],
  },
}

export async function readyStack(ns, spec) {
  await ns.create(Secret, bucket())
  await ns.create(LokiStack, stack(spec))
  return ns.settled(LokiStack, 'logs')
}

/** The stack's status, once it is ready and lists every pod as it is. Pods have their own watch, so the list can trail. */
export function untilListed(ns) {
  return eventually(async () => {
    const { status } = await ns.settled(LokiStack, 'logs')
    const listed = Object.values(status.components).flatMap((byState) =>
      Object.entries(byState).flatMap(([state, names]) => names.map((name) => `${name} ${state}`)),
    )
    const pods = (await ns.list(Pod)).map(
      (pod) => `${pod.metadata.name} ${pod.status.phase === 'Failed' ? 'Failed' : 'Ready'}`,
    )
    expect(listed.sort()).toEqual(pods.sort())
    return status
  })
}

/** Waits until this condition is the active one for the latest spec. */
export function untilActive(ns, type, reason, message = '', name = 'logs') {
  return eventually(async () => {
    const resource = await ns.get(LokiStack, name)
    const { generation } = resource.metadata
    expect(conditionOf(resource, type), conditionOf(resource)?.message).toMatchObject({
      status: 'True',
      reason,
      message: expect.stringMatching(message),
      observedGeneration: generation,
    })
    return resource
  })
}

/** Each workload's pod template, as text. A change to one rolls its pods. */
export async function templates(ns) {
  const workloads = [...(await ns.list(Deployment)), ...(await ns.list(StatefulSet))]
  return Object.fromEntries(workloads.map(({ metadata, spec }) => [metadata.name, JSON.stringify(spec.template)]))
}

export async function rolledSince(ns, before) {
  return Object.entries(await templates(ns))
    .filter(([name, template]) => before[name] !== template)
    .map(([name]) => name)
    .sort()
}
