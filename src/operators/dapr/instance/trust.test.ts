import { expect, it } from 'vitest'
import { MutatingWebhookConfiguration, make, Secret } from '../../../kube/kinds.ts'
import { keepCaBundles, keepTrustBundle } from './trust.ts'

const ours = (fieldsV1) => [{ manager: 'keelson', operation: 'Apply', fieldsV1 }]

it.each([
  ['states nothing of what Sentry wrote', undefined, 'live', false, false, undefined],
  ['does not undo a rotation with what the chart once looked up', 'stale', 'live', false, false, undefined],
  ["lets the user's root replace Sentry's", 'given', 'live', false, true, 'given'],
  ['goes on stating a key that it has set', undefined, 'live', true, false, 'live'],
  ['fills in a key that is missing', 'made', undefined, false, false, 'made'],
])('for the trust bundle, %s', (_, rendered, live, owned, given, expected) => {
  const bundle = (root, managedFields) =>
    make(Secret, { name: 'b', managedFields }, { data: root && { 'ca.crt': root } })
  const fields = ours(owned ? { 'f:data': { 'f:ca.crt': {} } } : {})
  expect(keepTrustBundle(bundle(rendered), bundle(live, fields), given).data?.['ca.crt']).toBe(expected)
})

it("leaves another's caBundle to them and keeps its own, whatever the order of the webhooks", () => {
  const configuration = (bundles, managedFields) =>
    make(
      MutatingWebhookConfiguration,
      { name: 'c', managedFields },
      { webhooks: Object.entries(bundles).map(([name, caBundle]) => ({ name, clientConfig: { caBundle } })) },
    )
  const owned = { 'f:clientConfig': { 'f:caBundle': {} } }
  const fields = ours({ 'f:webhooks': { 'k:{"name":"dropped"}': owned, 'k:{"name":"changed"}': owned } })
  const live = configuration({ changed: 'old', dropped: 'kept', injected: 'theirs' }, fields)
  const { webhooks } = keepCaBundles(
    configuration({ injected: 'placeholder', dropped: undefined, changed: 'new' }),
    live,
  )
  expect(webhooks.map(({ clientConfig }) => clientConfig.caBundle)).toEqual([undefined, 'kept', 'new'])
})
