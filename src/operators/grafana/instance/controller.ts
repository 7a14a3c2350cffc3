import { type Controller, defineController } from 'keelson'
import { ConfigMap, Deployment, Secret } from 'keelson/kube'
import { Grafana } from '../api/grafana.ts'
import { accessTo } from '../session/access.ts'
import { connect, OUR_ENDPOINTS, type Standing, UNREACHABLE } from '../session/session.ts'
import type { Settings } from '../settings.ts'
import { blueprintOf } from './blueprint.ts'
import {
  adminUrl,
  adoptionLabels,
  CHILD_KINDS,
  CHILD_PERMISSIONS,
  grafanaChildren,
  pinnedSpec,
  validateGrafana,
} from './children.ts'
import { PLUGIN_ASKERS, requestedPlugins } from './requested-plugins.ts'
import { GRAFANA_LEDGER, INSTANCE_CONDITIONS, instanceConditions, instanceStatus } from './status.ts'

export function instanceController(settings: Settings): Controller<Grafana> {
  return defineController<Grafana, Standing>({
    for: Grafana,
    owns: CHILD_KINDS,
    reads: [Secret, ConfigMap, OUR_ENDPOINTS, ...PLUGIN_ASKERS],

    validate: validateGrafana,
    migrate: ({ spec }) => (spec.suspend ? spec : pinnedSpec(spec, settings)),

    async render(grafana, context) {
      if (!grafana.spec.suspend)
        return grafanaChildren(grafana, await requestedPlugins(grafana, context), settings, context)
      for (const child of CHILD_KINDS.flatMap((kind) => context.existing(kind))) context.keep(child)
      return []
    },

    async sync(grafana, context) {
      const { spec } = grafana
      const address = adminUrl(
        grafana,
        CHILD_KINDS.flatMap((kind) => context.existing(kind)),
        settings,
      )
      if ('waitingFor' in address) return address
      const [deployment] = context.existing(Deployment)
      const access = await accessTo({ spec, url: address.url, deployment }, settings, context)
      const pods = spec.external ? undefined : { deployment, service: blueprintOf(grafana).names.service }
      return connect(grafana, { access, ledger: GRAFANA_LEDGER, pods }, context)
    },

    status: instanceStatus,
    conditions: instanceConditions,

    conditionTypes: INSTANCE_CONDITIONS,
    nextSteps: {
      [UNREACHABLE]: 'Check the address and the credentials, and that no NetworkPolicy shuts the operator out',
    },
    admission: { validates: false },
    rights: { extra: CHILD_PERMISSIONS },
    takeover: {
      adopts: adoptionLabels,
      statusOfUnreadable: ({ message }) => ({ stageStatus: 'failed', lastMessage: message }),
    },
  })
}
