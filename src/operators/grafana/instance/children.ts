import { type OwnedKind, optional, type RenderContext } from 'keelson'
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
  type StringMap,
  sha256,
} from 'keelson/kube'
import type { IPolicyRule } from 'kubernetes-models/rbac.authorization.k8s.io/v1'
import type { Plugin } from '../api/common.ts'
import type { Grafana, GrafanaSpec } from '../api/grafana.ts'
import { GRAFANA_VERSION, type Settings } from '../settings.ts'
import { adminSecret } from './admin-secret.ts'
import { type AdminUrl, adminUrlOf } from './admin-url.ts'
import { blueprintOf, childMetadata, MANAGED_BY } from './blueprint.ts'
import { dataClaim } from './claim.ts'
import { configWithDefaults, INI_FILE, iniText } from './config.ts'
import { deployment } from './deployment.ts'
import { entrance } from './entrances.ts'
import { installList, pluginsConfigMap } from './plugins.ts'
import { alertingService, service, serviceAccount } from './services.ts'

export { pluginKey } from './plugins.ts'
export { validateGrafana } from './validation.ts'

export const CHILD_KINDS: readonly OwnedKind[] = [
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
export const CHILD_PERMISSIONS: IPolicyRule[] = [
  { apiGroups: ['route.openshift.io'], resources: ['routes/custom-host'], verbs: ['create', 'update'] },
]

/**
 * Reads Secrets and ConfigMaps.
 *
 * @param plugins what the instance's content asks for, by `pluginKey`
 */
export async function grafanaChildren(
  grafana: Grafana,
  plugins: Record<string, Plugin[]>,
  settings: Settings,
  context: RenderContext,
): Promise<(KubeObject | undefined)[]> {
  if (grafana.spec.external) return []
  const blueprint = blueprintOf({ ...grafana, spec: pinnedSpec(grafana.spec, settings) })
  const ini = iniText(configWithDefaults(blueprint.spec))
  const others = [
    await adminSecret(blueprint, context),
    make(ConfigMap, childMetadata(blueprint, 'ini'), { data: { [INI_FILE]: ini } }),
    await dataClaim(blueprint, context),
    await serviceAccount(blueprint, context),
    service(blueprint),
    alertingService(blueprint),
    entrance(blueprint, context),
    pluginsConfigMap(blueprint, plugins),
  ].filter((child) => child !== undefined)
  const podInputs = {
    configHash: sha256(ini),
    plugins: installList(Object.values(plugins).flat()),
    onOpenShift: context.serves(Route),
  }
  return [...others, await deployment(blueprint, podInputs, others, context)]
}

/** With the default version stored in it, so that an upgrade of the operator is not one of Grafana. */
export function pinnedSpec(spec: GrafanaSpec, settings: Settings): GrafanaSpec {
  return spec.external || spec.version ? spec : { ...spec, version: defaultVersion(settings) }
}

/** An image counts only with a digest, which is how a mirror for a cluster without internet names it. */
export function defaultVersion({ grafanaImage }: Settings): string {
  return grafanaImage?.includes('@sha256:') ? grafanaImage : GRAFANA_VERSION
}

/** No label names the instance, but each child's name does. */
export function adoptionLabels(_grafana: Grafana): StringMap {
  return MANAGED_BY
}

/** @param children as they are in the cluster */
export function adminUrl(grafana: Grafana, children: KubeObject[], settings: Settings): AdminUrl {
  return adminUrlOf(blueprintOf(grafana), children, settings)
}
