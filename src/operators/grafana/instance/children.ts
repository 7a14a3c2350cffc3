import { optional, type RenderContext, type WatchedKind } from 'keelson'
import {
  ConfigMap,
  Deployment,
  HTTPRoute,
  Ingress,
  type KubeObject,
  make,
  PersistentVolumeClaim,
  Route,
  Secret,
  Service,
  ServiceAccount,
  sha256,
} from 'keelson/kube'
import type { IPolicyRule } from 'kubernetes-models/rbac.authorization.k8s.io/v1'
import type { Plugin } from '../api/common.ts'
import type { Grafana } from '../api/grafana.ts'
import type { Settings } from '../settings.ts'
import { adminSecret } from './admin-secret.ts'
import { blueprintOf, childMetadata } from './blueprint.ts'
import { configWithDefaults, INI_FILE, iniText, withoutAutoUpdate } from './config.ts'
import { deployment } from './deployment.ts'
import { ingresses } from './ingress.ts'
import { installList, pluginsConfigMap } from './plugins.ts'
import { dataClaim } from './pvc.ts'
import { alertingService, service, serviceAccount } from './services.ts'
import { runningSpec } from './version.ts'

export const CHILD_KINDS: readonly WatchedKind[] = [
  Secret,
  ConfigMap,
  PersistentVolumeClaim,
  ServiceAccount,
  Service,
  Deployment,
  Ingress,
  optional(Route),
  optional(HTTPRoute),
]

/** OpenShift lets only those with this right choose a Route's host or certificate. */
export const CHILD_RULES: IPolicyRule[] = [
  { apiGroups: ['route.openshift.io'], resources: ['routes/custom-host'], verbs: ['create', 'update'] },
]

/**
 * Reads Secrets and ConfigMaps.
 *
 * @param plugins what the instance's content asks for, by `pluginKey`
 */
export async function instanceChildren(
  grafana: Grafana,
  plugins: Record<string, Plugin[]>,
  settings: Settings,
  context: RenderContext,
): Promise<(KubeObject | undefined)[]> {
  if (grafana.spec.external) return []
  const blueprint = blueprintOf({ ...grafana, spec: runningSpec(grafana.spec, settings) })
  const config = configWithDefaults(blueprint.spec)
  const ini = iniText(withoutAutoUpdate(config, blueprint.spec))
  const others = [
    await adminSecret(blueprint, context),
    make(ConfigMap, childMetadata(blueprint, 'ini'), { data: { [INI_FILE]: ini } }),
    await dataClaim(blueprint, context),
    await serviceAccount(blueprint, context),
    service(blueprint),
    alertingService(blueprint),
    ...ingresses(blueprint, context),
    pluginsConfigMap(blueprint, plugins),
  ].filter((child) => child !== undefined)
  const podInputs = {
    configHash: sha256(iniText(config)),
    plugins: installList(Object.values(plugins).flat()),
    onOpenShift: context.serves(Route),
  }
  return [...others, await deployment(blueprint, podInputs, others, context)]
}
