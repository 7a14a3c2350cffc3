import { type Controller, defineController, type Findings, type ReadContext } from 'keelson'
import { viewed } from 'keelson/advanced'
import { ConfigMap, Deployment, Namespace, Route, Secret } from 'keelson/kube'
import type { Plugin } from '../../api/common.ts'
import { adminUrlOf } from '../../instance/admin-url.ts'
import { MANAGED_BY } from '../../instance/blueprint.ts'
import { CHILD_KINDS, CHILD_PERMISSIONS } from '../../instance/children.ts'
import { validateConfig } from '../../instance/validation.ts'
import { accessTo } from '../../session/access.ts'
import { connect, OUR_ENDPOINTS, type Standing } from '../../session/session.ts'
import type { Settings } from '../../settings.ts'
import { LegacyDashboard, LegacyDataSource } from '../api/content.ts'
import type { LegacyGrafana } from '../api/grafana.ts'
import { selects } from '../content/selection.ts'
import { MIGRATING } from '../migration/kinds.ts'
import { LEGACY_REPORTING, phaseOf, readyUnlessWaiting } from '../status.ts'
import { legacyBlueprint, legacyChildren, legacyNames } from './children.ts'
import { LEGACY_LEDGER } from './ledger.ts'
import { choosePlugins, type PluginChoice } from './plugins.ts'

export const DATA_SOURCES = viewed(LegacyDataSource, ({ metadata }) => metadata.generation)
const PLUGIN_ASKERS = viewed(LegacyDashboard, ({ spec, metadata }) => [spec?.plugins, metadata.deletionTimestamp])

/** The legacy spec has no field for trust, and its operator checked no certificate. */
const ANY_CERTIFICATE = { insecureSkipVerify: true }

export function legacyInstanceController(settings: Settings): Controller<LegacyGrafana> {
  return defineController<LegacyGrafana, Standing>({
    ...LEGACY_REPORTING,
    for: MIGRATING.grafana,
    owns: CHILD_KINDS,
    reads: [Secret, ConfigMap, Namespace, OUR_ENDPOINTS, DATA_SOURCES, PLUGIN_ASKERS],

    validate,

    async render(grafana, context) {
      const { installedPlugins, failedPlugins } = await pluginsOf(grafana, settings, context)
      for (const { name, version } of failedPlugins)
        context.warn([], `the plugin ${name} ${version} is left out. Check its name and version`, 'PluginLeftOut')
      return legacyChildren(grafana, installedPlugins, settings, context)
    },

    async sync(grafana, context) {
      const blueprint = legacyBlueprint(grafana, context.existing(Route).length > 0)
      const children = CHILD_KINDS.flatMap((kind) => context.existing(kind))
      const address = adminUrlOf(blueprint, children, settings)
      if ('waitingFor' in address) return address
      const [deployment] = context.existing(Deployment)
      const spec = { ...blueprint.spec, client: { ...blueprint.spec.client, tls: ANY_CERTIFICATE } }
      const access = await accessTo({ spec, url: address.url, deployment }, settings, context)
      const pods = { deployment, service: blueprint.names.service }
      return connect(grafana, { access, ledger: LEGACY_LEDGER, pods }, context)
    },

    async status(grafana, outcome, context) {
      const status = { ...grafana.status, ...phaseOf(readyUnlessWaiting(outcome)) }
      if (!outcome.synced) return status
      const { installedPlugins, failedPlugins } = await pluginsOf(grafana, settings, context)
      return {
        ...status,
        installedPlugins: installedPlugins.length > 0 ? installedPlugins : undefined,
        failedPlugins: failedPlugins.length > 0 ? failedPlugins : undefined,
        previousServiceName: legacyNames(grafana.spec).service,
      }
    },

    rights: { extra: CHILD_PERMISSIONS },
    takeover: { ...LEGACY_REPORTING.takeover, adopts: () => MANAGED_BY },
  })
}

function validate(grafana: LegacyGrafana, findings: Findings): void {
  const { jsonnet, ingress = {} } = grafana.spec
  validateConfig(legacyBlueprint(grafana, false).spec, findings)
  if (jsonnet) findings.warn(['spec', 'jsonnet'], 'has no effect: Jsonnet is not supported')
  const choices = {
    pathType: ['ImplementationSpecific', 'Prefix', 'Exact'],
    termination: ['edge', 'reencrypt', 'passthrough'],
  }
  for (const field of ['pathType', 'termination'] as const) {
    const [given, known] = [ingress[field], choices[field]]
    if (given && !known.includes(given))
      findings.warn(['spec', 'ingress', field], `is none of ${known.join(', ')}, and is taken as ${known[0]}`)
  }
}

async function pluginsOf(grafana: LegacyGrafana, settings: Settings, context: ReadContext): Promise<PluginChoice> {
  const requested: Plugin[] = []
  for (const dashboard of await context.list(LegacyDashboard, { namespace: null })) {
    const asked = (!dashboard.metadata.deletionTimestamp && dashboard.spec?.plugins) || []
    if (asked.length > 0 && (await selects(grafana, dashboard, settings, context))) requested.push(...asked)
  }
  return choosePlugins(requested, grafana.status?.failedPlugins ?? [])
}
