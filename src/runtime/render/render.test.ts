import { expect, it } from 'vitest'
import { renderOffline } from '../../inspect/offline.ts'
import { ConfigMap, make } from '../../kube/kinds.ts'
import { object } from '../api/fields.ts'
import { defineKind } from '../api/kind.ts'
import { trim } from '../cache/store.ts'
import { defineController } from '../controller/controller.ts'
import { withDeletionTimestamp } from '../memory/abridged.ts'
import { frozen } from './frozen.ts'

function rendered(scope, render, others) {
  const Box = defineKind({
    apiVersion: 'example.com/v1',
    kind: 'Box',
    plural: 'boxes',
    description: '',
    scope,
    spec: object({}),
    status: {},
  })
  const controller = defineController({ for: Box, owns: [ConfigMap], reads: [ConfigMap], render })
  return renderOffline(controller, make(Box, { name: 'box', namespace: 'shop' }, { spec: {} }), others)
}

const map = (namespace) => make(ConfigMap, { name: 'a', namespace }, { data: { key: 'value' } })

it('refuses a child that names another namespace than its owner has', async () => {
  expect((await rendered('Namespaced', () => [map('shop')])).children).toHaveLength(1)
  const { children, mistakes } = await rendered('Namespaced', () => [map('yard')])
  expect([children, mistakes[0].message]).toEqual([[], expect.stringContaining('ConfigMap a names the namespace yard')])
})

it('puts the children of a cluster-scoped resource where they say, and has no default for that', async () => {
  const { children } = await rendered('Cluster', () => [map('shop'), map('yard')])
  expect(children.map(({ metadata }) => metadata.namespace)).toEqual(['shop', 'yard'])
  expect((await rendered('Cluster', () => [map()])).mistakes[0].message).toContain('needs a namespace')
})

it("does not let a hook edit what it has read, which is other resources' too", async () => {
  const shared = map('shop')
  const edit = async (_, { get }) => void Object.assign((await get(ConfigMap, 'a')).data, { key: 'other' })
  await expect(rendered('Namespaced', edit, [shared])).rejects.toThrow(TypeError)
  expect(shared.data.key).toBe('value')
})

it('can still trim what a hook has read, and mark it as being deleted', () => {
  const metadata = { name: 'a', managedFields: [{ fieldsV1: { 'f:data': {} } }] }
  const object = frozen(make(ConfigMap, metadata, {}))
  expect(withDeletionTimestamp(object, 'now').metadata).toEqual({ ...metadata, deletionTimestamp: 'now' })
  expect(trim(object).metadata).toEqual(metadata)
})
