import { OPERATORS } from '../../src/operators/index.ts'
import { allocator, bridge, JOB } from './allocators.ts'
import { collector } from './collectors.ts'
import { SITE, selecting } from './grafana.ts'
import { alert, bucket, stack } from './stacks.ts'

export const KINDS = OPERATORS.flatMap((operator) => operator.controllers(operator.settings.parse({}))).map(
  (controller) => controller.for,
)

export const kindOf = ({ apiVersion, kind }) => KINDS.find((one) => one.apiVersion === apiVersion && one.kind === kind)

const of = (apiVersion) => (kind, name, spec, labels) => ({ apiVersion, kind, metadata: { name, labels }, spec })
const [loki, otel] = [of('loki.grafana.com/v1'), of('opentelemetry.io/v1alpha1')]
const [grafana, dapr] = [of('grafana.integreatly.org/v1beta1'), of('operator.dapr.io/v1alpha1')]
const content = (kind, name, spec) => grafana(kind, name, { ...selecting(), ...spec })
const legacy = (kind, name, spec) => of('integreatly.org/v1alpha1')(kind, name, spec, { app: 'grafana' })

const NO_SECRET = { storage: { secret: { name: 'absent' } } }
const MISSPELT = { tolerations: [{ kye: 'a' }] }
const RULE = {
  uid: 'low',
  title: 'Low',
  condition: 'A',
  noDataState: 'OK',
  execErrState: 'Error',
  data: [{ refId: 'A', datasourceUid: '__expr__', model: { type: 'math', expression: '1 > 2' } }],
}
const recording = (expr) => ({ tenantID: 'pears', groups: [{ name: 'sums', rules: [{ record: 'lines', expr }] }] })
const playlist = { apiVersion: 'playlist.grafana.app/v0alpha1', kind: 'Playlist', metadata: { name: 'tour' } }
const receiver = (settings) => ({ receivers: [{ type: 'webhook', ...settings }] })
const absentUrl = { targetPath: 'url', valueFrom: { secretKeyRef: { name: 'absent', key: 'url' } } }

export const SECRETS = [bucket(), bucket({ bucketnames: 'shop' }, 'shop')]

/**
 * A resource of each kind that can be ready, all for one namespace with the `SECRETS`. `mistake` is a merge patch of
 * its spec that is bad input, and `hasPods` says that it, or a resource that it owns, runs some.
 */
export const SAMPLES = [
  { object: stack({ rules: { enabled: true, selector: {} } }), mistake: NO_SECRET, hasPods: true },
  { object: alert('jam'), mistake: alert('jam', 'sum(').spec },
  { object: loki('RecordingRule', 'sums', recording('sum(rate({app="a"}[1m]))')), mistake: recording('sum(') },
  { object: loki('RulerConfig', 'logs', {}), mistake: { evaluationInterval: '1m', remoteWrite: { enabled: true } } },
  { object: collector(), mistake: MISSPELT, hasPods: true },
  { object: collector({ mode: 'daemonset' }, { name: 'nodes' }), mistake: MISSPELT, hasPods: true },
  { object: collector({ mode: 'statefulset' }, { name: 'queue' }), mistake: MISSPELT, hasPods: true },
  { object: allocator({ scrapeConfigs: [JOB] }), mistake: MISSPELT, hasPods: true },
  { object: bridge(), mistake: MISSPELT, hasPods: true },
  { object: otel('Instrumentation', 'agents', {}), mistake: { sampler: { type: 'traceidratio', argument: '7' } } },
  {
    object: grafana('Grafana', 'main', {}, SITE),
    mistake: { deployment: { spec: { template: { spec: MISSPELT } } } },
    hasPods: true,
  },
  { object: content('GrafanaFolder', 'shop', { title: 'Shop' }), mistake: { permissions: '{' } },
  { object: content('GrafanaDashboard', 'tills', { json: '{"title":"Tills"}' }), mistake: { json: '{' } },
  { object: content('GrafanaLibraryPanel', 'notes', { json: '{"name":"N","type":"text"}' }), mistake: { json: '{' } },
  {
    object: content('GrafanaDatasource', 'logs', { datasource: { name: 'Logs', type: 'loki' } }),
    mistake: { valuesFrom: [absentUrl] },
  },
  {
    object: content('GrafanaContactPoint', 'pager', receiver({ settings: { url: 'http://hooks.test' } })),
    mistake: receiver({ settings: {}, valuesFrom: [absentUrl] }),
  },
  {
    object: content('GrafanaMuteTiming', 'nights', { name: 'nights', time_intervals: [{ weekdays: ['sunday'] }] }),
    mistake: { time_intervals: [{ weekdays: ['someday'] }] },
  },
  {
    object: content('GrafanaNotificationTemplate', 'words', { name: 'words', template: 'text' }),
    mistake: { template: '' },
  },
  {
    object: content('GrafanaNotificationPolicy', 'routes', { route: { receiver: 'pager' } }),
    mistake: { route: { routes: [{ object_matchers: [['a', '~', 'b']] }] } },
  },
  {
    object: grafana('GrafanaNotificationPolicyRoute', 'team', { receiver: 'pager' }),
    mistake: { object_matchers: [['a', '~', 'b']] },
  },
  {
    object: content('GrafanaAlertRuleGroup', 'sales', { folderRef: 'shop', interval: '1m', rules: [RULE] }),
    mistake: { rules: [{ ...RULE, condition: 'B', data: [] }] },
  },
  { object: grafana('GrafanaServiceAccount', 'robot', { instanceName: 'main', role: 'Editor' }) },
  {
    object: content('GrafanaManifest', 'tour', {
      template: { ...playlist, spec: { title: 'Tour', interval: '5m', items: [] } },
    }),
    mistake: { patch: { scripts: ['.spec |'] } },
  },
  {
    object: legacy('Grafana', 'old', { config: {}, dashboardLabelSelector: [{ matchLabels: { app: 'grafana' } }] }),
    mistake: { containers: [{ name: 'proxy', imag: 'proxy' }] },
    hasPods: true,
  },
  {
    object: legacy('GrafanaFolder', 'old-folder', { title: 'Old' }),
    mistake: { permissions: [{ permissionLevel: 1, permissionTarget: 'x', permissionTargetType: 'teamId' }] },
  },
  { object: legacy('GrafanaDashboard', 'old-board', { json: '{"title":"Old board"}' }), mistake: { json: '{' } },
  { object: legacy('GrafanaDataSource', 'old-source', { name: 'f.yaml', datasources: [{ name: 'P', type: 'loki' }] }) },
  { object: dapr('DaprControlPlane', 'dapr-control-plane', {}), mistake: { values: { global: 7 } }, hasPods: true },
  { object: dapr('DaprCruiseControl', 'idle', {}) },
  {
    object: of('keelson.dev/v1alpha1')('TelemetryStack', 'shop', {
      size: '1x.demo',
      storageClassName: 'plain',
      storage: { secret: { name: 'shop', type: 's3' } },
    }),
    mistake: NO_SECRET,
    hasPods: true,
  },
]

/** The one kind that is never ready. */
export const UNSUPPORTED = legacy('GrafanaNotificationChannel', 'old-pager', { name: 'p', json: '{}' })
