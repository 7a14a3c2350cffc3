import type { IContainer, IEnvVar, IPodSpec, IVolume } from 'kubernetes-models/v1'
import type { Blueprint } from '../../instance/blueprint.ts'
import { DATA_VOLUME, grafanaContainer, LOGS_VOLUME } from '../../instance/pod.ts'
import { ALERT_PORT, PATHS } from '../../instance/server.ts'
import type { LegacySpec } from '../api/grafana.ts'
import { DATASOURCES_CONFIG_MAP } from '../datasource/files.ts'
import { listedMounts, listedVolumes, podSettings, probes, proxyEnv, sidecars } from './pod-settings.ts'

export const INSTALLER = {
  name: 'grafana-plugins-init',
  image: 'quay.io/grafana-operator/grafana_plugins_init:0.1.0',
  variable: 'GRAFANA_PLUGINS',
}

const PLUGINS_VOLUME = 'grafana-plugins'
/** Grafana complains of a provisioning folder that is missing, and the mount of its config hides those of the image. */
const EMPTY_PROVISIONING = ['plugins', 'dashboards', 'notifiers']

export interface LegacyPodInputs {
  image: string
  checksums: IEnvVar[]
  installerImage: string
  /** The value of the installer's variable. */
  plugins: string
}

/** The pod of version 4, in the order of its lists, so that a takeover restarts nothing. */
export function legacyPod(legacy: LegacySpec, blueprint: Blueprint, inputs: LegacyPodInputs): IPodSpec {
  const { names } = blueprint
  const { extraVolumes = [], affinity = {} } = legacy.deployment ?? {}
  const scratch = (name: string): IVolume => ({ name, emptyDir: {} })
  const fromConfigMap = (name: string): IVolume => ({ name, configMap: { name } })
  return {
    ...podSettings(legacy),
    affinity,
    serviceAccountName: names.account,
    initContainers: [installer(legacy, inputs)],
    containers: [server(legacy, blueprint, inputs), ...sidecars(legacy)],
    volumes: [
      ...EMPTY_PROVISIONING.map((folder) => scratch(`grafana-provision-${folder}`)),
      fromConfigMap(names.ini),
      scratch(LOGS_VOLUME),
      legacy.dataStorage
        ? { name: DATA_VOLUME, persistentVolumeClaim: { claimName: names.claim } }
        : scratch(DATA_VOLUME),
      ...extraVolumes,
      ...(ownPluginsVolume(legacy) ? [] : [scratch(PLUGINS_VOLUME)]),
      fromConfigMap(DATASOURCES_CONFIG_MAP),
      ...listedVolumes(legacy),
    ],
  }
}

function ownPluginsVolume({ deployment }: LegacySpec): string | undefined {
  return deployment?.extraVolumeMounts?.find(({ mountPath }) => mountPath === PATHS.plugins)?.name
}

function server(legacy: LegacySpec, blueprint: Blueprint, { image, checksums }: LegacyPodInputs): IContainer {
  const { env = [], envFrom, extraVolumeMounts = [], containerSecurityContext = {} } = legacy.deployment ?? {}
  const base = grafanaContainer(blueprint, [...checksums, ...proxyEnv(legacy), ...env])
  return {
    ...base,
    ...probes(legacy, blueprint.spec),
    image,
    envFrom,
    ports: [...(base.ports ?? []), { name: `${ALERT_PORT.name}-u`, containerPort: ALERT_PORT.number, protocol: 'UDP' }],
    resources: legacy.resources ?? { ...base.resources, limits: { ...base.resources?.limits, cpu: '500m' } },
    securityContext: containerSecurityContext,
    volumeMounts: [
      { name: blueprint.names.ini, mountPath: '/etc/grafana/' },
      { name: DATA_VOLUME, mountPath: PATHS.data },
      ...extraVolumeMounts,
      ...(ownPluginsVolume(legacy) ? [] : [{ name: PLUGINS_VOLUME, mountPath: PATHS.plugins }]),
      ...EMPTY_PROVISIONING.map((folder) => ({
        name: `grafana-provision-${folder}`,
        mountPath: PATHS.provisioning + folder,
      })),
      { name: LOGS_VOLUME, mountPath: PATHS.logs },
      { name: DATASOURCES_CONFIG_MAP, mountPath: `${PATHS.provisioning}datasources` },
      ...listedMounts(legacy),
    ],
  }
}

function installer(legacy: LegacySpec, { installerImage, plugins }: LegacyPodInputs): IContainer {
  return {
    name: INSTALLER.name,
    image: installerImage,
    imagePullPolicy: 'IfNotPresent',
    env: [{ name: INSTALLER.variable, value: plugins }, ...proxyEnv(legacy).filter(({ name }) => name !== 'NO_PROXY')],
    resources: legacy.initResources ?? {
      requests: { cpu: '250m', memory: '128Mi' },
      limits: { cpu: '1', memory: '512Mi' },
    },
    securityContext: legacy.deployment?.containerSecurityContext ?? {},
    volumeMounts: [{ name: ownPluginsVolume(legacy) ?? PLUGINS_VOLUME, mountPath: '/opt/plugins' }],
  }
}
