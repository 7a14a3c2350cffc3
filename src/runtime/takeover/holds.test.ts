import { describe, expect, it } from 'vitest'
import { digestOf } from '../../kube/json.ts'
import { ConfigMap, make, Secret, StatefulSet } from '../../kube/kinds.ts'
import { heldHash, holding, withOwner } from '../apply/metadata.ts'
import { withPolicy } from '../controller/child-policy.ts'
import { planHolds } from './holds.ts'

const OWNER = { apiVersion: 'test/v1', kind: 'Owner', metadata: { name: 'o', namespace: 'n', uid: 'u' } }
const volumes = [
  { name: 'a', configMap: { name: 'config' } },
  { name: 'b', projected: { sources: [{ secret: { name: 'tls' } }] } },
]
const workload = (name, image) =>
  make(
    StatefulSet,
    { name },
    { spec: { replicas: 1, template: { spec: { containers: [{ name: 'app', image }], volumes } } } },
  )
const children = ({ a = 'v1', config = 'v1', cert = 'first' } = {}) => [
  workload('a', a),
  workload('b', 'v1'),
  make(ConfigMap, { name: 'config' }, { data: { config } }),
  make(ConfigMap, { name: 'unmounted' }, { data: { config } }),
  make(Secret, { name: 'tls' }, { data: { 'tls.crt': cert } }),
]
const THEIRS = children({ a: 'old', config: 'old' })

/** Gives the names of what is held, and the objects as the cluster would have them afterwards. */
function reconcile(rendered, live) {
  const applied = planHolds(
    rendered.map((object, index) => ({ object, live: live[index] })),
    false,
  ).children.map(({ object }) => withOwner(object, OWNER))
  return {
    held: applied.filter(heldHash).map(({ metadata }) => metadata.name),
    live: applied.map((object, index) => ({
      ...live[index],
      ...object,
      spec: object.spec && { ...live[index].spec, ...object.spec },
    })),
  }
}

it('holds workloads and what they mount, but no certificate, for as long as the render stays', () => {
  const first = reconcile(children(), THEIRS)
  expect(first.held).toEqual(['a', 'b', 'config'])
  expect(reconcile(children(), first.live)).toEqual(first)
})

it('releases a shared config with the first workload that needs it, and leaves the other held', () => {
  const released = reconcile(children({ a: 'v2' }), reconcile(children(), THEIRS).live)
  expect(released.held).toEqual(['b'])
  expect(reconcile(children({ a: 'v2' }), released.live).held).toEqual(['b'])
})

it('releases a config alone when only that changes', () => {
  expect(reconcile(children({ config: 'v2' }), reconcile(children(), THEIRS).live).held).toEqual(['a', 'b'])
})

it.each([
  ['this release', 'limits'],
  ['an earlier one', undefined],
])(
  'applies a reloaded key alone once it has changed, and goes on owning it, after a hold by %s',
  (_, reloadedAtFirst) => {
    const ours = (data, reloaded) =>
      children().with(2, withPolicy(make(ConfigMap, { name: 'config' }, { data }), { reloaded }))
    const sent = (data, live) =>
      planHolds(
        ours(data, 'limits').map((object, index) => ({ object, live: live[index] })),
        false,
      ).children[2].object.data
    const first = { config: 'v1', limits: 'v1' }
    const adopted = reconcile(ours(first, reloadedAtFirst), THEIRS).live
    expect(sent(first, adopted)).toBeUndefined()
    const { live } = reconcile(ours(first, 'limits'), adopted)
    expect(sent(first, live)).toBeUndefined()
    expect(sent({ config: 'v2', limits: 'v1' }, live)).toEqual({ config: 'v2', limits: 'v1' })

    const edited = { ...first, limits: 'v2' }
    expect(sent(edited, live)).toEqual({ limits: 'v2' })
    const after = reconcile(ours(edited, 'limits'), live)
    expect(after.held).toEqual(['a', 'b', 'config'])
    after.live[2].metadata.managedFields = [
      { manager: 'keelson', operation: 'Apply', fieldsV1: { 'f:data': { 'f:limits': {} } } },
    ]
    expect(sent(edited, after.live)).toEqual({ limits: 'v2' })
  },
)

it('holds nothing whose certificate is being renewed, not even at the adoption', () => {
  expect(reconcile(children({ cert: 'second' }), THEIRS).held).toEqual([])
})

it.each([
  ['variable', { containers: [{ name: 'app', env: [{ name: 'PASSWORD' }] }] }],
  ['mount', { containers: [{ name: 'app', volumeMounts: [{ name: 'b', mountPath: '/token' }] }] }],
  ['listed key', { volumes: [{ name: 'a', configMap: { name: 'config', items: [{ key: 'k', path: 'k' }] } }] }],
])('releases a workload with a shared config if it lacks a %s that ours has', (_, pod) => {
  const ours = (versions) => {
    const rendered = children(versions)
    Object.assign(rendered[1].spec.template.spec, pod)
    return rendered
  }
  const first = reconcile(ours(), THEIRS)
  expect(first.held).toEqual(['a', 'b', 'config'])
  expect(reconcile(ours({ a: 'v2' }), first.live).held).toEqual([])
})

it('does not hold a config that has lost our labels and annotations and still has content of ours', () => {
  const managedFields = [{ manager: 'keelson', operation: 'Apply', fieldsV1: { 'f:data': { 'f:config': {} } } }]
  const live = THEIRS.with(2, { ...THEIRS[2], metadata: { name: 'config', managedFields } })
  expect(reconcile(children(), live).held).toEqual(['a', 'b'])
})

describe('a held StatefulSet with volumes', () => {
  const sized = (storage, more = {}) => {
    const set = workload('a', 'v1')
    const claim = { metadata: { name: 'data' }, spec: { resources: { requests: { storage } }, ...more } }
    return { ...set, spec: { ...set.spec, volumeClaimTemplates: [claim] } }
  }

  it('stays held for another size, and not for another class', () => {
    const { live } = reconcile([sized('1Gi')], [sized('1Gi')])
    expect(reconcile([sized('2Gi')], live).held).toEqual(['a'])
    expect(reconcile([sized('1Gi', { storageClassName: 'fast' })], live).held).toEqual([])
  })

  it.each([
    ['rendered', sized('2Gi')],
    ['live', sized('1Gi')],
  ])('stays held by the hash that an earlier release made of the %s templates', (_, { spec }) => {
    const hash = digestOf({ template: spec.template, volumeClaimTemplates: spec.volumeClaimTemplates })
    const upgraded = reconcile([sized('2Gi')], [withOwner(holding(sized('1Gi'), hash), OWNER)])
    expect(upgraded.held).toEqual(['a'])
    expect(reconcile([sized('3Gi')], upgraded.live).held).toEqual(['a'])
  })
})
