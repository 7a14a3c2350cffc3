import { type Controller, defineController, withPolicy } from 'keelson'
import { ConfigMap, Secret } from 'keelson/kube'
import { GrafanaDashboard } from '../api/dashboards.ts'
import { Grafana } from '../api/grafana.ts'
import { INSTANCE_COUNTERS } from '../metrics.ts'
import { type Contact, OUR_ENDPOINTS } from '../session/session.ts'
import type { Settings } from '../settings.ts'
import { authoredPart } from './author.ts'
import { blueprintOf, MANAGED_BY } from './blueprint.ts'
import { CHILD_KINDS, CHILD_RULES, instanceChildren } from './children.ts'
import { dashboardsFromConfigMaps } from './dashboard-config-maps.ts'
import { GRAFANA_LEDGER } from './ledger.ts'
import { PLUGIN_ASKERS, requestedPlugins } from './requested-plugins.ts'
import { instanceStatus, SUSPENSION } from './status.ts'
import { syncInstance } from './sync.ts'
import { validateInstance } from './validation.ts'
import { pinnedSpec } from './version.ts'

export function instanceController(settings: Settings): Controller<Grafana> {
  const owns = [...CHILD_KINDS, GrafanaDashboard]
  return defineController<Grafana, Contact>({
    for: Grafana,
    owns,
    reads: [Secret, ConfigMap, OUR_ENDPOINTS, ...PLUGIN_ASKERS],

    validate: validateInstance,
    migrate: ({ spec }) => (spec.suspend ? spec : pinnedSpec(spec, settings)),
    async render(grafana, context) {
      if (grafana.spec.suspend)
        return owns.flatMap((kind) => context.existing(kind)).map((child) => withPolicy(child, { apply: 'skip' }))
      return [
        ...(await instanceChildren(grafana, await requestedPlugins(grafana, context), settings, context)),
        ...(await dashboardsFromConfigMaps(grafana, context)),
      ]
    },
    sync(grafana, context) {
      if (grafana.spec.suspend) context.report(SUSPENSION)
      return syncInstance(blueprintOf(grafana), GRAFANA_LEDGER, settings, context)
    },
    status: instanceStatus,

    admission: { validates: false },
    rbac: { extra: CHILD_RULES, recordsAuthor: (stored) => authoredPart(stored, settings) },
    counters: INSTANCE_COUNTERS,
    // No label names the instance, but each child's name does.
    takeover: { adopts: () => MANAGED_BY },
  })
}
