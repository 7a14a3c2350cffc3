import { expect, it } from 'vitest'
import { lokiStack, manifest, renderLoki } from '../../../../test/support/render-loki.ts'
import { migrateOffline } from '../../../inspect/offline.ts'
import { LokiStack } from './lokistack.ts'
import { RulerConfig } from './ruler-config.ts'
import { AlertingRule, RecordingRule } from './rules.ts'

const apiVersion = 'loki.grafana.com/v1beta1'

it.each([
  [{}, 1],
  [{ replicationFactor: 2 }, 2],
  [{ replication: { factor: 2 } }, 2],
])('renders a v1beta1 stack with %j, with a warning and a factor of %d', async (spec, factor) => {
  const { config, warnings } = await renderLoki(spec, { apiVersion })
  expect(config().ingester.lifecycler.ring.replication_factor).toBe(factor)
  expect(warnings).toEqual([expect.stringMatching(/^apiVersion: .*keelson migrate/)])
})

it('migrates a stack to one with the same children, adding only the old factor', async () => {
  const migrated = migrateOffline(LokiStack, lokiStack({}, { apiVersion, status: { conditions: [] } }))
  expect(migrated).toEqual(lokiStack({ replicationFactor: 1 }))
  expect((await renderLoki(migrated.spec)).children).toEqual((await renderLoki({}, { apiVersion })).children)
})

it('leaves a v1 stack as it is', () => {
  expect(migrateOffline(LokiStack, lokiStack())).toEqual(lokiStack())
})

it('does not migrate a stack with a mistake', () => {
  expect(() => migrateOffline(LokiStack, lokiStack({ size: 'huge' }, { apiVersion }))).toThrow('spec.size')
})

it.each([
  [
    'AlertingRule',
    AlertingRule,
    { tenantID: 'a', groups: [{ name: 'g', rules: [{ alert: 'A', expr: 'vector(1)' }] }] },
  ],
  ['RecordingRule', RecordingRule, { tenantID: 'a', groups: [{ name: 'g', rules: [] }] }],
  ['RulerConfig', RulerConfig, { alertmanager: { endpoints: ['http://bell.test'] } }],
])('migrates kind %s without adding defaults', (name, kind, spec) => {
  expect(migrateOffline(kind, manifest(apiVersion, name, 'x', { spec }))).toEqual(
    manifest('loki.grafana.com/v1', name, 'x', { spec }),
  )
})
