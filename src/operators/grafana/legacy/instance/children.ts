import type { RenderContext } from 'keelson'
import { withPolicy } from 'keelson'
import {
  ConfigMap,
  Deployment,
  dig,
  digestOf,
  type KubeObject,
  make,
  Route,
  Secret,
  ServiceAccount,
  type StringMap,
  sha256,
} from 'keelson/kube'
import type { IContainer, IEnvVar } from 'kubernetes-models/v1'
import { inMirror } from '../../../mirror.ts'
import type { Plugin } from '../../api/common.ts'
import { adminSecret } from '../../instance/admin-secret.ts'
import { type Blueprint, type ChildNames, childMetadata, childNames } from '../../instance/blueprint.ts'
import { keepsChecksums } from '../../instance/checksum.ts'
import { INI_FILE, iniText } from '../../instance/config.ts'
import { deploymentOf } from '../../instance/deployment.ts'
import { ingresses } from '../../instance/ingress.ts'
import { CONTAINER_NAME } from '../../instance/pod.ts'
import { dataClaim } from '../../instance/pvc.ts'
import { alertingService, service, serviceAccount } from '../../instance/services.ts'
import { defaultVersion, imageOf } from '../../instance/version.ts'
import type { Settings } from '../../settings.ts'
import { LegacyDataSource } from '../api/content.ts'
import type { LegacyGrafana, LegacySpec } from '../api/grafana.ts'
import { DATASOURCES_CONFIG_MAP, provisioningData } from '../datasource/files.ts'
import { installerList } from './plugins.ts'
import { INSTALLER, legacyPod } from './pod.ts'
import { deploymentOverride } from './pod-settings.ts'
import { translate } from './translation.ts'

/** On the config's ConfigMap, so that deleting the Deployment does not upgrade Grafana and its database. */
const IMAGE_ANNOTATION = 'keelson.dev/image'

export function legacyNames(legacy: LegacySpec): ChildNames {
  return {
    ...childNames('grafana'),
    ini: 'grafana-config',
    account: 'grafana-serviceaccount',
    alerting: 'grafana-alert',
    service: legacy.service?.name || 'grafana-service',
  }
}

export function legacyBlueprint(grafana: LegacyGrafana, onOpenShift: boolean): Blueprint {
  const names = legacyNames(grafana.spec)
  const spec = translate(grafana.spec, { names, onOpenShift })
  return {
    owner: grafana,
    spec: { ...spec, deployment: deploymentOverride(grafana.spec, spec) },
    names,
    selector: { app: 'grafana' },
    labels: {},
    claimField: ['spec', 'dataStorage'],
  }
}

/** Reads Secrets and legacy GrafanaDataSources. */
export async function legacyChildren(
  grafana: LegacyGrafana,
  plugins: Plugin[],
  settings: Settings,
  context: RenderContext,
): Promise<(KubeObject | undefined)[]> {
  const blueprint = legacyBlueprint(grafana, context.serves(Route))
  const { names, spec } = blueprint
  const live = await context.current(Deployment, names.deployment)
  const livePod = live?.spec?.template.spec
  const liveServer = livePod?.containers.find(({ name }) => name === CONTAINER_NAME)
  const liveInstaller = livePod?.initContainers?.find(({ name }) => name === INSTALLER.name)
  const noted = (await context.current(ConfigMap, names.ini))?.metadata.annotations?.[IMAGE_ANNOTATION]
  const image = spec.version ?? noted ?? liveServer?.image ?? imageOf(defaultVersion(settings), settings)

  const secret = await adminSecret(blueprint, context)
  const ini = iniText(spec.config)
  const liveFiles = (await context.current(ConfigMap, DATASOURCES_CONFIG_MAP))?.data
  const files = provisioningData(await context.list(LegacyDataSource), liveFiles)
  const admin = spec.disableDefaultAdminSecret ? undefined : (secret ?? (await context.get(Secret, names.adminSecret)))
  const hashes = {
    LAST_CONFIG: sha256(ini),
    LAST_DATASOURCES: digestOf(files),
    LAST_CREDENTIALS: digestOf(dig(admin, 'data') ?? {}),
  }
  const inputs = digestOf(hashes)
  const pod = legacyPod(grafana.spec, blueprint, {
    image,
    checksums: checksums(hashes, keepsChecksums(live, inputs) ? liveServer : undefined),
    installerImage: grafana.spec.initImage || liveInstaller?.image || inMirror(INSTALLER.image, settings),
    plugins: installerList(plugins, liveInstaller?.env?.find(({ name }) => name === INSTALLER.variable)?.value),
  })
  const configMetadata = childMetadata(blueprint, 'ini', { annotations: { [IMAGE_ANNOTATION]: image } })
  return [
    secret,
    make(ConfigMap, configMetadata, { data: { [INI_FILE]: ini } }),
    make(ConfigMap, { name: DATASOURCES_CONFIG_MAP }, Object.keys(files).length > 0 ? { data: files } : {}),
    await dataClaim(blueprint, context),
    ...(grafana.spec.serviceAccount?.skip ? earlierAccounts(context) : [await serviceAccount(blueprint, context)]),
    service(blueprint),
    alertingService(blueprint),
    ...ingresses(blueprint, context),
    deploymentOf(blueprint, pod, inputs),
  ]
}

/** The pod still runs under it, so one that we made earlier stays. */
function earlierAccounts(context: RenderContext): KubeObject[] {
  return context.existing(ServiceAccount).map((account) => withPolicy(account, { apply: 'skip' }))
}

function checksums(hashes: StringMap, kept: IContainer | undefined): IEnvVar[] {
  return Object.entries(hashes).flatMap(([name, value]) => {
    if (!kept) return [{ name, value }]
    const live = kept.env?.find((variable) => variable.name === name)
    return live ? [{ name, value: live.value ?? '' }] : []
  })
}
