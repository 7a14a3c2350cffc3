/** What the pods of a collector, an allocator and a bridge have in common. */

import type { RenderContext } from 'keelson'
import { withPolicy } from 'keelson'
import { restartingOnInputs } from 'keelson/advanced'
import type { KubeObject } from 'keelson/kube'
import { compareText, configsOf, proxyVariables, ServiceAccount, type StringMap, type Workload } from 'keelson/kube'
import type { IContainer, IContainerPort, IEnvVar, IPodSpec, IVolume } from 'kubernetes-models/v1'
import type { CollectorSpec } from './api/collector-spec.ts'
import type { Settings } from './settings.ts'

export const CONFIG_DIR = '/conf'

/** A ServiceAccount that we made and the spec has come to name is no longer rendered, but the pods still run as it. */
export function namedAccount(name: string | undefined, context: RenderContext): KubeObject | undefined {
  const account = context.existing(ServiceAccount).find(({ metadata }) => metadata.name === name)
  return account && withPolicy(account, { apply: 'skip' })
}

/**
 * A workload whose pods roll when a Secret or ConfigMap that the user has given them changes.
 *
 * @param certificates volumes that the pods reload. The first volume is the config, which has a hash in the template
 */
export function rolling(
  workload: Workload,
  certificates: IVolume[] | undefined,
  context: RenderContext,
): Promise<Workload> {
  const volumes = [...(workload.spec?.template.spec?.volumes?.slice(0, 1) ?? []), ...(certificates ?? [])]
  const own = configsOf({ volumes }).map(({ name }) => name)
  return restartingOnInputs(workload, own, context)
}

export function configVolume(name: string, configMap: string, file: string): IVolume {
  return { name, configMap: { name: configMap, items: [{ key: file, path: file }] } }
}

export function flags(args: StringMap = {}): string[] {
  return Object.entries(args)
    .map(([name, value]) => `--${name}=${value}`)
    .sort(compareText)
}

/** Tell Go's runtime the container's limits. */
export function limitVariables(containerName: string): IEnvVar[] {
  return Object.entries({ GOMEMLIMIT: 'limits.memory', GOMAXPROCS: 'limits.cpu' }).map(([name, resource]) => ({
    name,
    valueFrom: { resourceFieldRef: { containerName, resource } },
  }))
}

/** The user's variables, then those of ours and of the operator's proxy that the user has not set. */
export function environment(given: IEnvVar[] | undefined, ours: IEnvVar[], settings: Settings): IEnvVar[] {
  const proxies = proxyVariables({
    HTTPS_PROXY: settings.collectorHttpsProxy,
    HTTP_PROXY: settings.collectorHttpProxy,
    NO_PROXY: settings.collectorNoProxy,
  })
  const added = [...ours, ...proxies].filter(({ name }) => !given?.some((variable) => variable.name === name))
  return [...(given ?? []), ...added]
}

export function pullPolicy({ imagePullPolicy }: { imagePullPolicy?: string }): IContainer['imagePullPolicy'] {
  return (imagePullPolicy || undefined) as IContainer['imagePullPolicy']
}

export function containerPort({
  name,
  port,
  protocol,
  hostPort,
}: NonNullable<CollectorSpec['ports']>[number]): IContainerPort {
  return { name, containerPort: port, protocol, hostPort: hostPort || undefined }
}

type PodSettings = Pick<
  CollectorSpec,
  | 'imagePullSecrets'
  | 'initContainers'
  | 'podSecurityContext'
  | 'nodeSelector'
  | 'affinity'
  | 'tolerations'
  | 'topologySpreadConstraints'
  | 'priorityClassName'
  | 'terminationGracePeriodSeconds'
  | 'hostNetwork'
  | 'hostPID'
  | 'hostUsers'
  | 'hostAliases'
  | 'dnsPolicy'
  | 'podDnsConfig'
>

/** The part of a pod spec that passes through from the resource's. */
export function podSettings(spec: PodSettings): Partial<IPodSpec> {
  return {
    imagePullSecrets: spec.imagePullSecrets,
    initContainers: spec.initContainers,
    securityContext: spec.podSecurityContext,
    nodeSelector: spec.nodeSelector,
    affinity: spec.affinity,
    tolerations: spec.tolerations,
    topologySpreadConstraints: spec.topologySpreadConstraints,
    priorityClassName: spec.priorityClassName,
    terminationGracePeriodSeconds: spec.terminationGracePeriodSeconds,
    hostNetwork: spec.hostNetwork,
    hostPID: spec.hostPID,
    hostUsers: spec.hostUsers,
    hostAliases: spec.hostAliases,
    // The Go operator writes this even when it is unset, and a template without it would restart its pods.
    dnsConfig: spec.podDnsConfig ?? {},
    dnsPolicy: dnsPolicy(spec) as IPodSpec['dnsPolicy'],
  }
}

function dnsPolicy({ dnsPolicy, podDnsConfig, hostNetwork }: PodSettings): string {
  if (dnsPolicy) return dnsPolicy
  if (podDnsConfig?.nameservers?.length) return 'None'
  return hostNetwork ? 'ClusterFirstWithHostNet' : 'ClusterFirst'
}
