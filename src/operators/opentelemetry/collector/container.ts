import { posix } from 'node:path'
import type { IContainer, IEnvVar, IProbe } from 'kubernetes-models/v1'
import { fromField, proxyVariables } from '../../../kube/env.ts'
import { compareText } from '../../../kube/json.ts'
import type { CollectorSpec } from '../api/collector-spec.ts'
import { enabledComponents, textAt } from '../config/components.ts'
import { HEALTH_CHECK_PORT, portOf } from '../config/listeners.ts'
import { dnsName } from '../names.ts'
import type { Settings } from '../settings.ts'
import { CONFIG_FILE } from './config-map.ts'
import { containerPorts } from './ports.ts'

const CONTAINER_NAME = 'otc-container'
export const CONFIG_VOLUME = 'otc-internal'
const CONFIG_DIR = '/conf'

export function extraVolumeName(configMap: string): string {
  return dnsName`configmap-${configMap}`
}

export function container(spec: CollectorSpec, settings: Settings): IContainer {
  const { config: _, ...flags } = spec.args ?? {}
  const probe = healthProbe(spec)
  return {
    name: CONTAINER_NAME,
    image: spec.image || settings.collectorImage,
    imagePullPolicy: (spec.imagePullPolicy || undefined) as IContainer['imagePullPolicy'],
    command: spec.command,
    args: [
      `--config=${CONFIG_DIR}/${CONFIG_FILE}`,
      ...Object.entries(flags)
        .map(([name, value]) => `--${name}=${value}`)
        .sort(compareText),
    ],
    env: environment(spec, settings),
    envFrom: spec.envFrom,
    ports: containerPorts(spec).map(({ name, port, protocol, hostPort }) => ({
      name,
      containerPort: port,
      protocol,
      hostPort: hostPort || undefined,
    })),
    volumeMounts: [
      { name: CONFIG_VOLUME, mountPath: CONFIG_DIR },
      ...(spec.volumeMounts ?? []),
      ...(spec.configmaps ?? []).map(({ name, mountpath }) => ({
        name: extraVolumeName(name),
        mountPath: posix.join('/var/conf', mountpath, extraVolumeName(name)),
      })),
    ],
    resources: spec.resources,
    securityContext: spec.securityContext,
    lifecycle: spec.lifecycle,
    livenessProbe: probe && { ...probe, ...spec.livenessProbe },
    readinessProbe: probe && { ...probe, ...spec.readinessProbe },
    startupProbe: probe && { ...probe, ...spec.startupProbe },
  }
}

/** Of several health checks, the first by id. */
export function healthProbe({ config }: CollectorSpec): IProbe | undefined {
  const check = enabledComponents(config, 'extensions').find(
    ({ type, settings }) => type === 'health_check' && settings !== undefined,
  )
  return (
    check && {
      httpGet: { path: textAt(check.settings, 'path') || '/', port: portOf(check, { at: [] }) ?? HEALTH_CHECK_PORT },
    }
  )
}

function environment({ env = [], config }: CollectorSpec, settings: Settings): IEnvVar[] {
  const limit = (name: string, resource: string): IEnvVar => ({
    name,
    valueFrom: { resourceFieldRef: { containerName: CONTAINER_NAME, resource } },
  })
  const readsKubelet = enabledComponents(config, 'receivers').some(({ type }) => type === 'kubelet_stats')
  const proxies = {
    HTTPS_PROXY: settings.collectorHttpsProxy,
    HTTP_PROXY: settings.collectorHttpProxy,
    NO_PROXY: settings.collectorNoProxy,
  }
  const ours = [
    fromField('POD_NAME', 'metadata.name'),
    limit('GOMEMLIMIT', 'limits.memory'),
    limit('GOMAXPROCS', 'limits.cpu'),
    ...(readsKubelet ? [fromField('K8S_NODE_NAME', 'spec.nodeName')] : []),
    ...proxyVariables(proxies),
  ]
  return [...env, ...ours.filter(({ name }) => !env.some((variable) => variable.name === name))]
}
