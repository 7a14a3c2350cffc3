import { defineOperator } from 'keelson'
import { sha256 } from 'keelson/kube'
import { inMirror } from '../mirror.ts'
import { contentController } from './content/controller.ts'
import { alertRuleGroup } from './content/types/alert-rule-group.ts'
import { contactPoint } from './content/types/contact-point.ts'
import { dashboard } from './content/types/dashboard.ts'
import { datasource } from './content/types/datasource.ts'
import { folder } from './content/types/folder.ts'
import { libraryPanel } from './content/types/library-panel.ts'
import { manifest } from './content/types/manifest.ts'
import { muteTiming } from './content/types/mute-timing.ts'
import { notificationPolicy } from './content/types/notification-policy.ts'
import { notificationTemplate } from './content/types/notification-template.ts'
import { serviceAccount } from './content/types/service-account.ts'
import { instanceController } from './instance/controller.ts'
import { defaultVersion, imageOf } from './instance/version.ts'
import { legacyContentController } from './legacy/content/controller.ts'
import { legacyDashboard } from './legacy/content/dashboard.ts'
import { legacyFolder } from './legacy/content/folder.ts'
import { legacyDataSourceController } from './legacy/datasource/controller.ts'
import { legacyInstanceController } from './legacy/instance/controller.ts'
import { INSTALLER } from './legacy/instance/pod.ts'
import { legacyChannelController } from './legacy/notification-channel/controller.ts'
import { policyRouteController } from './policy-route/controller.ts'
import { settingsSchema } from './settings.ts'

export const grafana = defineOperator({
  name: 'grafana',
  settings: settingsSchema,
  runsJsonnet: true,
  pod: {
    volumes: {
      '/var/run/secrets/grafana.com/serviceaccount': {
        name: 'grafana-token',
        // With Grafana's audience, the token that goes to an instance is of no use against the API server.
        projected: {
          sources: [
            { serviceAccountToken: { audience: 'operator.grafana.com', expirationSeconds: 3600, path: 'token' } },
          ],
        },
      },
    },
  },
  replaces: ({ watchNamespace = '', watchNamespaceSelector = '', watchLabelSelectors = '' }) => ({
    leases: [
      // Recent releases name it for what they watch. The other two are those of the first releases of version 5, and of version 4.
      ...['', watchNamespace + watchNamespaceSelector + watchLabelSelectors].map(
        (scope) => `grafana-operator-${sha256(scope)}`,
      ),
      'f75f3bba.integreatly.org',
      '2c0156f0.integreatly.org',
    ],
  }),
  oldProgram: {
    names: ['grafana-operator'],
    equals: {
      ENFORCE_CACHE_LABELS: () => [],
      'caching-level': () => [],
      FEATURE_FLAGS: (flags) => (flags ? undefined : []),
      // Its default is 1, and ours is higher on purpose.
      'max-concurrent-reconciles': () => [],
    },
  },
  images: (settings) => [imageOf(defaultVersion(settings), settings), inMirror(INSTALLER.image, settings)],
  controllers: (settings) => [
    instanceController(settings),
    contentController(folder, settings),
    contentController(datasource, settings),
    contentController(libraryPanel(settings), settings),
    contentController(dashboard(settings), settings),
    contentController(contactPoint, settings),
    contentController(muteTiming, settings),
    contentController(notificationTemplate, settings),
    contentController(notificationPolicy, settings),
    policyRouteController,
    contentController(alertRuleGroup, settings),
    contentController(serviceAccount, settings),
    contentController(manifest, settings),
    legacyInstanceController(settings),
    legacyContentController(legacyFolder, settings),
    legacyContentController(legacyDashboard(settings), settings),
    legacyDataSourceController,
    legacyChannelController,
  ],
})
