import { describe, expect, it } from 'vitest'
import { lokiController, manifest } from '../../../../test/support/render-loki.ts'
import { renderOffline } from '../../../inspect/offline.ts'
import { formatPath } from '../../../kube/json.ts'

const RULE = 'spec.groups[0].rules[0]'
const count = (matchers) => `sum(count_over_time({${matchers}}[5m]))`
const expr = count('app="press"')
const one = (rule, tenantID = 'pears') => ({ tenantID, groups: [{ name: 'press', rules: [rule] }] })

/** The fields that are refused. */
async function refused(kind, spec, { gates, metadata } = {}) {
  const resource = manifest('loki.grafana.com/v1', kind, 'jams', { metadata, spec })
  const { mistakes } = await renderOffline(lokiController(kind, { gates }), resource)
  return mistakes.map(({ path }) => formatPath(path))
}

it.each([
  ['AlertingRule', { alert: 'A', expr }, []],
  ['AlertingRule', { alert: 'A', expr, for: '1d12h' }, []],
  ['AlertingRule', { alert: 'A', expr, for: '5 minutes' }, ['for']],
  ['AlertingRule', { alert: 'A', expr, for: '300y' }, ['for']],
  ['AlertingRule', { alert: 'A', expr: '{app="press"}' }, ['expr']],
  ['AlertingRule', { alert: 'A', expr, labels: { __name__: 'a' } }, ['labels.__name__']],
  ['AlertingRule', { alert: 'A', expr, annotations: { summary: '{{ $nope }}' } }, ['annotations.summary']],
  ['AlertingRule', { expr: 'sum(' }, ['alert', 'expr']],
  ['RecordingRule', { record: 'press:jams_5m', expr }, []],
  ['RecordingRule', { record: 'press-jams', expr }, ['record']],
  ['RecordingRule', { record: '5m', expr }, ['record']],
  ['RecordingRule', { record: 'a', expr, labels: { a: ' b\n' } }, ['labels.a']],
  ['RecordingRule', { expr }, ['record']],
])('in kind %s with %j, refuses %j', async (kind, rule, fields) => {
  expect(await refused(kind, one(rule))).toEqual(fields.map((field) => `${RULE}.${field}`))
})

it.each([
  [[{ name: 'a' }, { name: 'a' }], 'spec.groups[1].name'],
  [[{ name: '' }], 'spec.groups[0].name'],
  [[{ name: 'a', interval: '1.5m' }], 'spec.groups[0].interval'],
])('refuses the groups %j', async (groups, field) => {
  const spec = { tenantID: 'pears', groups: groups.map((group) => ({ ...group, rules: [] })) }
  expect(await refused('AlertingRule', spec)).toEqual([field])
})

it.each(['', '.', '..', 'a/b', 'a|b', 'n'.repeat(151)])('refuses the tenant %j', async (tenantID) => {
  expect(await refused('RecordingRule', { tenantID })).toEqual(['spec.tenantID'])
})

describe("OpenShift's extended checks", () => {
  const gates = { openshift: { ruleExtendedValidation: true } }
  const own = count('kubernetes_namespace_name="farm"')

  it.each([
    ['farm', ['application']],
    ['default-farm', ['application']],
    ['default', ['infrastructure']],
    ['kube-system', ['infrastructure']],
    ['openshift-dns', ['infrastructure']],
    ['openshift-logging', ['infrastructure', 'audit']],
  ])('let the namespace %s use %j', async (namespace, allowed) => {
    for (const tenantID of ['application', 'infrastructure', 'audit']) {
      expect(await refused('AlertingRule', { tenantID }, { gates, metadata: { namespace } }), tenantID).toEqual(
        allowed.includes(tenantID) ? [] : ['spec.tenantID'],
      )
    }
  })

  it.each([
    ['true', []],
    ['false', ['spec.tenantID']],
    ['maybe', ['metadata.annotations.loki.grafana.com/disable-tenant-validation', 'spec.tenantID']],
  ])('with the tenant check disabled: %s', async (value, fields) => {
    const metadata = { annotations: { 'loki.grafana.com/disable-tenant-validation': value } }
    expect(await refused('AlertingRule', { tenantID: 'audit' }, { gates, metadata })).toEqual(fields)
  })

  it.each([
    [own, true],
    [count('app="press", k8s_namespace_name="farm"'), true],
    [expr, false],
    [count('kubernetes_namespace_name="barn"'), false],
    [count('kubernetes_namespace_name=~"farm"'), false],
    [`${own} / ${expr}`, false],
  ])('find %s confined to its namespace: %s', async (query, confined) => {
    expect(await refused('RecordingRule', one({ record: 'a', expr: query }, 'application'), { gates })).toEqual(
      confined ? [] : [`${RULE}.expr`],
    )
  })

  it.each([
    [{}, []],
    [{ labels: { severity: 'criticality' } }, ['labels.severity']],
    [{ labels: { severity: 'no-info' } }, ['labels.severity']],
    [{ labels: {}, annotations: {} }, ['labels.severity', 'annotations.summary', 'annotations.description']],
  ])('in an alert with %j, refuse %j', async (change, fields) => {
    const rule = {
      alert: 'A',
      expr: own,
      labels: { severity: 'info' },
      annotations: { summary: 's', description: 'd' },
    }
    expect(await refused('AlertingRule', one({ ...rule, ...change }, 'application'), { gates })).toEqual(
      fields.map((field) => `${RULE}.${field}`),
    )
  })
})

const alertmanager = { endpoints: [], client: { headerAuth: { credentials: 'a', credentialsFile: '/b' } } }

it.each([
  ['spec.alertmanager.client.headerAuth', { alertmanager }],
  ['spec.overrides.pears.alertmanager.client.headerAuth', { overrides: { pears: { alertmanager } } }],
  ['spec.remoteWrite.client', { remoteWrite: { enabled: true } }],
  ['spec.pollInterval', { pollInterval: 'often' }],
])('refuses %s in a RulerConfig', async (field, spec) => {
  expect(await refused('RulerConfig', spec)).toEqual([field])
})
