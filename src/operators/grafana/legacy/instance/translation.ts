import type { StringMap } from 'keelson/kube'
import type { IIngressSpec } from 'kubernetes-models/networking.k8s.io/v1'
import type { IPersistentVolumeClaimSpec, IServiceSpec } from 'kubernetes-models/v1'
import type { GrafanaSpec } from '../../api/grafana.ts'
import type { MetadataOverride } from '../../api/overrides.ts'
import type { ChildNames } from '../../instance/blueprint.ts'
import type { Ini } from '../../instance/ini.ts'
import { ALERT_PORT, httpPort } from '../../instance/server.ts'
import type { LegacyConfig } from '../api/config.ts'
import type { LegacySpec } from '../api/grafana.ts'

const DEFAULT_TIMEOUT_SECONDS = 5

export interface Setting {
  names: ChildNames
  onOpenShift: boolean
}

/** A legacy spec as a current one, but for the pod. */
export function translate(legacy: LegacySpec, { names, onOpenShift }: Setting): GrafanaSpec {
  const { client, deployment, ingress, serviceAccount: account, dataStorage } = legacy
  const config = translateConfig(legacy.config ?? {}, names)
  const port = httpPort({ config })
  const timeout = client?.timeout ?? -1
  return {
    version: legacy.baseImage || undefined,
    config,
    client: {
      timeout: timeout < 0 ? DEFAULT_TIMEOUT_SECONDS : timeout,
      preferIngress: (ingress?.enabled && !client?.preferService) || undefined,
    },
    disableDefaultAdminSecret: deployment?.skipCreateAdminAccount,
    serviceAccount: account && { metadata: metadataOf(account), imagePullSecrets: account.imagePullSecrets },
    service: legacy.service && { metadata: metadataOf(legacy.service), spec: serviceSpec(legacy.service, port) },
    persistentVolumeClaim: dataStorage && { metadata: metadataOf(dataStorage), spec: claimSpec(dataStorage) },
    ...(ingress?.enabled &&
      (onOpenShift
        ? { route: { metadata: metadataOf(ingress), spec: routeSpec(ingress) } }
        : { ingress: { metadata: metadataOf(ingress), spec: ingressSpec(ingress, names.service, port) } })),
  }
}

function metadataOf({ labels, annotations }: MetadataOverride): MetadataOverride | undefined {
  return labels || annotations ? { labels, annotations } : undefined
}

function translateConfig(config: LegacyConfig, { alerting }: ChildNames): Ini {
  const asText = (settings: LegacyConfig[string]): StringMap =>
    Object.fromEntries(Object.entries(settings).flatMap(([key, value]) => (value === '' ? [] : [[key, `${value}`]])))
  const ini = Object.fromEntries(Object.entries(config).map(([section, settings]) => [section, asText(settings)]))
  if (!ini.unified_alerting) return ini
  const own = `\${POD_IP}:${ALERT_PORT.number}`
  const gossip = { ha_advertise_address: own, ha_listen_address: own, ha_peers: `${alerting}:${ALERT_PORT.number}` }
  return { ...ini, unified_alerting: { ...ini.unified_alerting, ...gossip } }
}

type Part<Field extends keyof LegacySpec> = NonNullable<LegacySpec[Field]>

/** A port with the number or the name of Grafana's own only adjusts that one. */
function serviceSpec({ type, clusterIP, appProtocol, ports = [] }: Part<'service'>, port: number): IServiceSpec {
  const own = ports.find((candidate) => candidate.port === port)
  const others = ports.filter((candidate) => candidate.port !== port && candidate.name !== 'grafana')
  const adjusted = { port, name: own?.name, nodePort: own?.nodePort, appProtocol: appProtocol || undefined }
  return {
    type: (type || undefined) as IServiceSpec['type'],
    clusterIP: clusterIP || undefined,
    ports: appProtocol || ports.length > 0 ? [adjusted, ...others] : undefined,
  }
}

function claimSpec(storage: Part<'dataStorage'>): IPersistentVolumeClaimSpec {
  return {
    accessModes: storage.accessModes as IPersistentVolumeClaimSpec['accessModes'],
    resources: storage.size === undefined ? undefined : { requests: { storage: storage.size } },
    storageClassName: storage.class || undefined,
    volumeName: storage.volumeName || undefined,
  }
}

function routeSpec({ hostname, path, targetPort, termination }: Part<'ingress'>) {
  const passesThrough = termination === 'passthrough'
  return {
    host: hostname || undefined,
    // A router that does not end TLS cannot see the path.
    path: passesThrough ? undefined : path || '/',
    port: targetPort ? { targetPort } : undefined,
    tls: { termination: passesThrough || termination === 'reencrypt' ? termination : 'edge' } as const,
  }
}

function ingressSpec(ingress: Part<'ingress'>, name: string, number: number): IIngressSpec {
  const { hostname, targetPort, tlsEnabled, tlsSecretName } = ingress
  const pathType = ingress.pathType === 'Exact' || ingress.pathType === 'Prefix' ? ingress.pathType : undefined
  const backend = { service: { name, port: targetPort ? { name: targetPort } : { number } } }
  const path = { path: ingress.path || '/', pathType: pathType ?? ('ImplementationSpecific' as const), backend }
  return {
    ingressClassName: ingress.ingressClassName || undefined,
    tls: tlsEnabled ? [{ hosts: hostname ? [hostname] : undefined, secretName: tlsSecretName }] : undefined,
    rules: [{ host: hostname || undefined, http: { paths: [path] } }],
  }
}
