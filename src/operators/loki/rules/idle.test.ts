import { expect, it } from 'vitest'
import { warnOfIdleRules } from './idle.ts'

const SENDS = { alertmanager: { endpoints: ['http://alerts:9093'] } }
const written = (tenants) => ({ annotations: { 'loki.keelson.dev/written-tenants': tenants } })

it.each([
  ['AlertingRule', {}, undefined, ['NoAlertmanager']],
  ['AlertingRule', {}, { overrides: { plums: SENDS } }, ['NoAlertmanager']],
  ['AlertingRule', {}, { overrides: { pears: SENDS } }, []],
  ['AlertingRule', { spec: { tenants: { mode: 'openshift-logging' } } }, undefined, []],
  ['AlertingRule', { metadata: written('application,plums') }, SENDS, ['TenantNotWritten']],
  ['AlertingRule', { metadata: written('application,pears') }, SENDS, []],
  ['RecordingRule', {}, SENDS, ['NoRemoteWrite']],
  ['RecordingRule', {}, { remoteWrite: { enabled: true } }, []],
])('warns an %s of the stack %j with the RulerConfig %j of %j', async (kind, stack, config, expected) => {
  const reasons = []
  const context = { get: async () => config && { spec: config }, warn: (_, __, reason) => reasons.push(reason) }
  await warnOfIdleRules({ kind, spec: { tenantID: 'pears' } }, [{ metadata: {}, spec: {}, ...stack }], context)
  expect(reasons).toEqual(expected)
})
