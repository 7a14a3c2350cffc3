// The parts of a pod that a legacy spec gives. The legacy pod and a migrated override are both made of them.
import type { IContainer, IEnvVar, IPodSpec, IProbe, IVolume, IVolumeMount } from 'kubernetes-models/v1'
import type { GrafanaSpec } from '../../api/grafana.ts'
import { healthProbe } from '../../instance/pod.ts'
import { httpPort } from '../../instance/server.ts'
import type { LegacySpec, ProbeSpec } from '../api/grafana.ts'

export function podSettings({ deployment = {} }: LegacySpec): Partial<IPodSpec> {
  const { nodeSelector, tolerations, affinity, topologySpreadConstraints, priorityClassName } = deployment
  const { hostNetwork, terminationGracePeriodSeconds, securityContext } = deployment
  return {
    nodeSelector,
    tolerations,
    affinity,
    topologySpreadConstraints,
    priorityClassName,
    hostNetwork,
    terminationGracePeriodSeconds,
    securityContext,
  }
}

/** The Deployment's override, around a pod's spec. Its labels and annotations go on both. */
export function deploymentOverride(
  { deployment = {} }: LegacySpec,
  spec: GrafanaSpec,
  pod?: Partial<IPodSpec>,
): GrafanaSpec['deployment'] {
  const { replicas, strategy, labels } = deployment
  const scraping = { 'prometheus.io/scrape': 'true', 'prometheus.io/port': `${httpPort(spec)}` }
  const annotations = { ...scraping, ...deployment.annotations }
  // That label is the selector.
  const { app: _, ...podLabels } = labels ?? {}
  return {
    metadata: { labels, annotations },
    spec: { replicas, strategy, template: { metadata: { labels: labels && podLabels, annotations }, spec: pod } },
  }
}

export function proxyEnv({ deployment }: LegacySpec): IEnvVar[] {
  const { enabled, url = '', secureUrl, noProxy } = deployment?.httpProxy ?? {}
  if (!enabled) return []
  const optional = Object.entries({ HTTPS_PROXY: secureUrl, NO_PROXY: noProxy }).filter(([, value]) => value)
  return [{ name: 'HTTP_PROXY', value: url }, ...optional.map(([name, value]) => ({ name, value }))]
}

export function probes(legacy: LegacySpec, spec: GrafanaSpec): Pick<IContainer, 'livenessProbe' | 'readinessProbe'> {
  const probe = (defaults: IProbe, { scheme, ...timing }: ProbeSpec = {}): IProbe => {
    const base = { ...healthProbe(spec), ...defaults, ...timing }
    return scheme ? ({ ...base, httpGet: { ...base.httpGet, scheme: scheme.toUpperCase() } } as IProbe) : base
  }
  return {
    livenessProbe: probe(
      { initialDelaySeconds: 60, timeoutSeconds: 30, failureThreshold: 10 },
      legacy.livenessProbeSpec,
    ),
    readinessProbe: probe({ initialDelaySeconds: 5 }, legacy.readinessProbeSpec),
  }
}

/** For `secrets` and `configMaps`. */
export function listedVolumes({ secrets = [], configMaps = [] }: LegacySpec): IVolume[] {
  return [
    ...secrets.map((name) => ({ name: `secret-${name}`, secret: { secretName: name, optional: true } })),
    ...configMaps.map((name) => ({ name: `configmap-${name}`, configMap: { name } })),
  ]
}

export function listedMounts({ secrets = [], configMaps = [] }: LegacySpec): IVolumeMount[] {
  return [
    ...secrets.map((name) => ({ name: `secret-${name}`, mountPath: `/etc/grafana-secrets/${name}` })),
    ...configMaps.map((name) => ({ name: `configmap-${name}`, mountPath: `/etc/grafana-configmaps/${name}` })),
  ]
}

/** Each gets the listed mounts too, unless it has that volume or that path already. */
export function sidecars(legacy: LegacySpec): IContainer[] {
  return (legacy.containers ?? []).map((container) => {
    const own = container.volumeMounts ?? []
    const added = listedMounts(legacy).filter(
      (mount) => !own.some(({ name, mountPath }) => name === mount.name || mountPath === mount.mountPath),
    )
    return added.length > 0 ? { ...container, volumeMounts: [...own, ...added] } : container
  })
}
