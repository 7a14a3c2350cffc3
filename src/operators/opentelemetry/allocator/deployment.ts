import { Deployment, fromField, make, sha256, type Workload } from 'keelson/kube'
import type { IContainer } from 'kubernetes-models/v1'
import type { AllocatorSpec } from '../api/allocator.ts'
import { CONFIG_DIR, configVolume, environment, flags, limitVariables, podSettings, pullPolicy } from '../pods.ts'
import type { Settings } from '../settings.ts'
import { CONFIG_FILE } from './config.ts'
import { type Allocator, allocatorName, childMetadata, selectorLabels } from './metadata.ts'
import { containerPorts, HTTP_PORT } from './ports.ts'
import { accountName } from './rbac.ts'
import type { TlsFiles } from './tls-files.ts'

export const CONTAINER_NAME = 'ta-container'
const CONFIG_VOLUME = 'ta-internal'

export function deployment(allocator: Allocator, config: string, settings: Settings, tls?: TlsFiles): Workload {
  const { spec } = allocator
  const metadata = childMetadata(allocator)
  const annotations = {
    ...spec.podAnnotations,
    ...metadata.annotations,
    'opentelemetry-targetallocator-config/hash': sha256(config),
    ...(tls?.readOnce && { 'opentelemetry-targetallocator-config/certificates': sha256(tls.readOnce) }),
  }
  return make(Deployment, metadata, {
    spec: {
      replicas: spec.replicas,
      selector: { matchLabels: selectorLabels(allocator) },
      template: {
        metadata: { labels: metadata.labels, annotations },
        spec: {
          serviceAccountName: accountName(allocator),
          containers: [...(spec.additionalContainers ?? []), container(spec, settings, tls)],
          volumes: [
            configVolume(CONFIG_VOLUME, allocatorName(allocator), CONFIG_FILE),
            ...(tls?.volumes ?? []),
            ...(spec.volumes ?? []),
          ],
          ...podSettings(spec),
          shareProcessNamespace: spec.shareProcessNamespace ?? false,
        },
      },
    },
  })
}

function container(spec: AllocatorSpec, settings: Settings, tls?: TlsFiles): IContainer {
  const ours = [fromField('OTELCOL_NAMESPACE', 'metadata.namespace'), ...limitVariables(CONTAINER_NAME)]
  return {
    name: CONTAINER_NAME,
    image: spec.image || settings.targetAllocatorImage,
    imagePullPolicy: pullPolicy(spec),
    args: spec.args && flags(spec.args),
    env: environment(spec.env, ours, settings),
    envFrom: spec.envFrom,
    ports: containerPorts(spec),
    volumeMounts: [
      { name: CONFIG_VOLUME, mountPath: CONFIG_DIR },
      ...(spec.volumeMounts ?? []),
      ...(tls?.mounts ?? []),
    ],
    resources: spec.resources,
    securityContext: spec.securityContext,
    lifecycle: spec.lifecycle,
    livenessProbe: spec.livenessProbe ?? { httpGet: { path: '/livez', port: HTTP_PORT } },
    readinessProbe: spec.readinessProbe ?? { httpGet: { path: '/readyz', port: HTTP_PORT } },
  }
}
