import { posix } from 'node:path'
import { fromField } from 'keelson/kube'
import type { IContainer, IEnvVar, IVolume } from 'kubernetes-models/v1'
import type { CollectorSpec } from '../api/collector-spec.ts'
import { enabledComponents } from '../config/components.ts'
import { healthProbe } from '../config/health.ts'
import { dnsName } from '../names.ts'
import { CONFIG_DIR, containerPort, environment, flags, limitVariables, pullPolicy } from '../pods.ts'
import type { Settings } from '../settings.ts'
import { CONFIG_FILE } from './config-map.ts'
import { collectorImage } from './image.ts'
import { containerPorts } from './ports.ts'

export const CONTAINER_NAME = 'otc-container'
export const CONFIG_VOLUME = 'otc-internal'

/** The volumes for `spec.configmaps`. */
export function extraVolumes({ configmaps = [] }: CollectorSpec): IVolume[] {
  return configmaps.map(({ name }) => ({ name: extraVolumeName(name), configMap: { name } }))
}

function extraVolumeName(configMap: string): string {
  return dnsName`configmap-${configMap}`
}

/** @param running the image of the live workload */
export function container(spec: CollectorSpec, settings: Settings, running?: string): IContainer {
  const { config: _, ...args } = spec.args ?? {}
  const probe = healthProbe(spec)
  return {
    name: CONTAINER_NAME,
    image: collectorImage(spec, settings, running),
    imagePullPolicy: pullPolicy(spec),
    command: spec.command,
    args: [`--config=${CONFIG_DIR}/${CONFIG_FILE}`, ...flags(args)],
    env: environment(spec.env, variables(spec), settings),
    envFrom: spec.envFrom,
    ports: containerPorts(spec).map(containerPort),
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

function variables({ config }: CollectorSpec): IEnvVar[] {
  const readsKubelet = enabledComponents(config, 'receivers').some(({ type }) => type === 'kubelet_stats')
  return [
    fromField('POD_NAME', 'metadata.name'),
    ...limitVariables(CONTAINER_NAME),
    ...(readsKubelet ? [fromField('K8S_NODE_NAME', 'spec.nodeName')] : []),
  ]
}
