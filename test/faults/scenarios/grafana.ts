import { GrafanaAlertRuleGroup } from '../../../src/operators/grafana/api/alert-rule-group.ts'
import { GrafanaDashboard, GrafanaFolder, GrafanaLibraryPanel } from '../../../src/operators/grafana/api/dashboards.ts'
import { GrafanaDatasource } from '../../../src/operators/grafana/api/datasource.ts'
import { Grafana } from '../../../src/operators/grafana/api/grafana.ts'
import { GrafanaContactPoint, GrafanaNotificationPolicy } from '../../../src/operators/grafana/api/notifications.ts'
import { GrafanaServiceAccount } from '../../../src/operators/grafana/api/service-account.ts'
import { alertRule as rule, SITE, selecting, simulatedGrafana } from '../../support/grafana.ts'
import { grafanaContent } from './grafana-content.ts'

const CONTENT = [
  ...[GrafanaFolder, GrafanaDashboard, GrafanaLibraryPanel, GrafanaDatasource, GrafanaAlertRuleGroup],
  ...[GrafanaContactPoint, GrafanaNotificationPolicy, GrafanaServiceAccount],
]

const resource = ({ apiVersion, kind }, name, spec) => ({ apiVersion, kind, metadata: { name }, spec })
const content = (kind, name, spec) => resource(kind, name, { ...selecting(), ...spec })

function instance(on) {
  const volumes = [{ name: 'grafana-data', persistentVolumeClaim: { claimName: 'main-pvc' } }]
  const spec = {
    config: { analytics: { reporting_enabled: 'false' }, log: { level: on.newPod ? 'warn' : 'info' } },
    persistentVolumeClaim: { spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } } },
    deployment: { spec: { template: { spec: { volumes } } } },
  }
  return { ...resource(Grafana, 'main', spec), metadata: { name: 'main', labels: SITE } }
}

/** Has a generated password, a claim, a token that is shown once, and content beside somebody else's. */
export const grafana = {
  name: 'grafana',
  operators: ['grafana'],
  kinds: () => [Grafana, ...CONTENT],
  removable: [GrafanaDashboard, GrafanaDatasource],
  refuses: GrafanaLibraryPanel,
  /** Grafana refuses their successors, and the working ones have to stay. */
  alsoRefuses: [GrafanaAlertRuleGroup, GrafanaDatasource],
  isContent: ({ kind }) => CONTENT.some((other) => other.kind === kind),
  switches: ['newPod', 'moved', 'renamed', 'otherPassword', 'secondRule', 'secondToken', 'secondReceiver'],

  objects: (on) => [
    { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'db' }, stringData: { key: on.otherPassword ? 'a' : 'b' } },
    instance(on),
    content(GrafanaFolder, 'shop', { uid: 'shop', title: 'Shop' }),
    content(GrafanaDashboard, 'tills', {
      ...(on.moved ? { folder: 'Yard' } : { folderRef: 'shop' }),
      json: JSON.stringify({ uid: 'tills', title: 'Tills' }),
    }),
    content(GrafanaDashboard, 'stock', {
      folder: 'Cellar',
      json: JSON.stringify({ uid: on.renamed ? 'wares' : 'stock', title: 'Stock' }),
    }),
    content(GrafanaLibraryPanel, 'notes', {
      json: on.mistake ? '{' : JSON.stringify({ uid: 'notes', name: 'Notes', type: 'text' }),
    }),
    content(GrafanaDatasource, 'logs', {
      datasource: {
        name: 'Logs',
        type: 'loki',
        ...(on.mistake ? { uid: 'other', url: 'http://a b' } : { uid: 'logs', url: 'http://logs.test' }),
      },
      valuesFrom: [{ targetPath: 'secureJsonData.password', valueFrom: { secretKeyRef: { name: 'db', key: 'key' } } }],
    }),
    content(GrafanaAlertRuleGroup, 'sales', {
      folderRef: 'shop',
      interval: '1m',
      name: on.mistake ? 'renamed' : 'sales',
      rules: [
        rule('low', on.mistake && { notificationSettings: { receiver: 'opps' } }),
        ...(on.secondRule ? [rule('high')] : []),
      ],
    }),
    content(GrafanaContactPoint, 'pager', {
      name: 'pager',
      receivers: (on.secondReceiver ? ['a', 'b'] : ['a']).map((path) => ({
        type: 'webhook',
        settings: { url: `http://hooks.test/${path}` },
      })),
    }),
    content(GrafanaNotificationPolicy, 'routes', { route: { receiver: 'pager' } }),
    resource(GrafanaServiceAccount, 'robot', {
      instanceName: 'main',
      role: 'Editor',
      tokens: on.secondToken ? [{ name: 'ci' }, { name: 'backup' }] : [{ name: 'ci' }],
    }),
  ],

  /** What users make by hand, some of it in a folder of ours. */
  async moveIn({ rig, ns }) {
    const api = await simulatedGrafana(rig.cluster, ns)
    await api.call('POST', '/api/folders', { uid: 'theirs', title: 'Theirs' })
    await api.saveDashboard({ uid: 'by-hand', title: 'By hand' }, 'shop')
    await api.call('POST', '/api/datasources', { uid: 'theirs', name: 'Theirs', type: 'loki', access: 'proxy' })
    await api.call('POST', '/api/serviceaccounts', { name: 'theirs', role: 'Viewer' })
  },

  outside: grafanaContent,
}
