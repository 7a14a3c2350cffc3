import { type Controller, defineController } from 'keelson'
import { ConfigMap, Secret } from 'keelson/kube'
import { Grafana } from '../api/grafana.ts'
import { OUR_ENDPOINTS, type Standing, UNREACHABLE } from '../session/session.ts'
import type { Settings } from '../settings.ts'
import { blueprintOf, MANAGED_BY } from './blueprint.ts'
import { CHILD_KINDS, CHILD_RIGHTS, instanceChildren } from './children.ts'
import { GRAFANA_LEDGER } from './ledger.ts'
import { PLUGIN_ASKERS, requestedPlugins } from './requested-plugins.ts'
import { INSTANCE_CONDITIONS, instanceConditions, instanceStatus } from './status.ts'
import { syncInstance } from './sync.ts'
import { validateInstance } from './validation.ts'
import { pinnedSpec } from './version.ts'

export function instanceController(settings: Settings): Controller<Grafana> {
  return defineController<Grafana, Standing>({
    for: Grafana,
    owns: CHILD_KINDS,
    reads: [Secret, ConfigMap, OUR_ENDPOINTS, ...PLUGIN_ASKERS],

    validate: validateInstance,
    migrate: ({ spec }) => (spec.suspend ? spec : pinnedSpec(spec, settings)),
    async render(grafana, context) {
      if (!grafana.spec.suspend)
        return instanceChildren(grafana, await requestedPlugins(grafana, context), settings, context)
      for (const child of CHILD_KINDS.flatMap((kind) => context.existing(kind))) context.keep(child)
      return []
    },
    sync: (grafana, context) => syncInstance(blueprintOf(grafana), GRAFANA_LEDGER, settings, context),
    status: instanceStatus,
    conditions: instanceConditions,

    conditionTypes: INSTANCE_CONDITIONS,
    nextSteps: {
      [UNREACHABLE]: 'Check the address and the credentials, and that no NetworkPolicy shuts the operator out',
    },
    admission: { validates: false },
    rights: { extra: CHILD_RIGHTS },
    takeover: {
      // No label names the instance, but each child's name does.
      adopts: () => MANAGED_BY,
      statusOfUnreadable: ({ message }) => ({ stageStatus: 'failed', lastMessage: message }),
    },
  })
}
