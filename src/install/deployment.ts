/** The operator's pods and what stands around them. An input is one of the values, or one that `inputsOf` adds. */
import type { IContainer, IVolume, IVolumeMount } from 'kubernetes-models/v1'
import { fromField } from '../kube/env.ts'
import { Deployment, make, NetworkPolicy, PodDisruptionBudget, Service, ServiceAccount } from '../kube/kinds.ts'
import type { KubeObject, ObjectMeta } from '../kube/objects.ts'
import { flagOf, type Operator } from '../runtime/controller/operator.ts'
import type { Shipped } from './plan.ts'
import { each, input, when } from './template.ts'

const CONFIG_DIR = '/etc/keelson'

/** An annotation, unlike a ConfigMap, rolls the pods when it changes. */
export function configAnnotation({ name }: Operator): string {
  return `keelson.dev/${name}-config`
}

export function metadataOf(suffix = ''): ObjectMeta {
  return { name: `${input('name')}${suffix}`, namespace: input('namespace'), labels: input('labels') }
}

export function serviceAccount(): KubeObject {
  const account = make(ServiceAccount, { ...metadataOf(), annotations: input('serviceAccountAnnotations') }, {})
  return when('serviceAccountName', undefined, account)
}

export function service(): KubeObject {
  const ports = [
    { name: 'webhooks', port: 443, targetPort: 'webhooks' },
    { name: 'metrics', port: input('metrics.port'), targetPort: 'metrics' },
  ]
  return make(Service, metadataOf(), { spec: { selector: input('selector'), ports } })
}

/** It lets one pod go at a time, so it never blocks the drain of a node, even with one replica. */
export function disruptionBudget(): KubeObject {
  return make(PodDisruptionBudget, metadataOf(), {
    spec: {
      selector: { matchLabels: input('selector') },
      maxUnavailable: 1,
      unhealthyPodEvictionPolicy: 'AlwaysAllow',
    },
  })
}

/** The kubelet's probes pass any policy. */
export function networkPolicy(): KubeObject {
  const ingress = [{ from: input('networkPolicy.from'), ports: [{ port: 'webhooks' }, { port: 'metrics' }] }]
  const policy = make(NetworkPolicy, metadataOf(), {
    spec: {
      podSelector: { matchLabels: input('selector') },
      policyTypes: ['Ingress', when('networkPolicy.egress', 'Egress')],
      ingress,
      egress: input('networkPolicy.egress'),
    },
  })
  return when('networkPolicy.enabled', policy)
}

export function deployment(program: Shipped): KubeObject {
  const selector = { matchLabels: input('selector') }
  const mounted = mountedVolumes(program)
  const volumeMounts = [...mounted.map(({ mount }) => mount), each('volumeMounts')]
  const rollingUpdate = when(
    'hostNetwork',
    // A further pod would wait for a node with free ports, which there may never be.
    { maxUnavailable: 1, maxSurge: 0 },
    { maxUnavailable: 0, maxSurge: 1 },
  )
  return make(Deployment, metadataOf(), {
    spec: {
      replicas: input('replicas'),
      selector,
      strategy: { type: 'RollingUpdate', rollingUpdate },
      template: {
        metadata: { labels: input('allPodLabels'), annotations: input('allPodAnnotations') },
        spec: {
          serviceAccountName: input('account'),
          imagePullSecrets: input('pullSecrets'),
          hostNetwork: input('hostNetwork'),
          dnsPolicy: when('hostNetwork', 'ClusterFirstWithHostNet'),
          nodeSelector: input('nodeSelector'),
          tolerations: input('tolerations'),
          affinity: input('affinity'),
          priorityClassName: input('priorityClassName'),
          securityContext: input('podSecurityContext'),
          topologySpreadConstraints: ['kubernetes.io/hostname', 'topology.kubernetes.io/zone'].map((topologyKey) => ({
            topologyKey,
            maxSkew: 1,
            whenUnsatisfiable: 'ScheduleAnyway' as const,
            labelSelector: selector,
            matchLabelKeys: ['pod-template-hash'],
          })),
          containers: [{ ...container(program), volumeMounts }],
          volumes: [...mounted.map(({ volume }) => volume), each('volumes')],
        },
      },
    },
  })
}

function container(program: Shipped): IContainer {
  const get = (path: string) => ({ httpGet: { path, port: 'probes' }, timeoutSeconds: 5 })
  const ports = { webhooks: 'webhook.port', metrics: 'metrics.port', probes: 'probes.port' }
  return {
    name: program.name,
    image: input('imageName'),
    imagePullPolicy: input('image.pullPolicy'),
    args: runArguments(program),
    env: [fromField('POD_NAME', 'metadata.name'), fromField('POD_UID', 'metadata.uid'), each('env')],
    envFrom: input('envFrom'),
    ports: Object.entries(ports).map(([name, path]) => ({ name, containerPort: input(path) })),
    readinessProbe: { ...get('/readyz'), periodSeconds: 2 },
    livenessProbe: { ...get('/healthz'), periodSeconds: 10, failureThreshold: 6 },
    // The webhooks must be served until every node has taken the pod out of the Service.
    lifecycle: { preStop: { sleep: { seconds: 5 } } },
    resources: input('resources'),
    securityContext: input('securityContext'),
    terminationMessagePolicy: 'FallbackToLogsOnError',
  }
}

function runArguments({ operators }: Shipped): string[] {
  const settings = operators.flatMap(({ name, pod }) => [
    ...Object.entries(pod?.settings ?? {}).map(([setting, value]) =>
      when(`on.${keyOf(name)}`, `${flagOf(setting)}=${value}`),
    ),
    ...(pod?.configFile
      ? [when(`configs.${keyOf(name)}`, `${flagOf(pod.configFile.setting)}=${CONFIG_DIR}/${name}.yaml`)]
      : []),
  ])
  return [
    'run',
    `--installation=${input('name')}`,
    `--operators=${input('operatorNames')}`,
    // A container that is restarted in its pod then leads again at once.
    '--leader-elect-identity=$(POD_NAME)_$(POD_UID)',
    `--webhook-bind-address=:${input('webhook.port')}`,
    `--metrics-bind-address=:${input('metrics.port')}`,
    `--health-probe-bind-address=:${input('probes.port')}`,
    when('metrics.secure', undefined, '--metrics-secure=false'),
    `--watch-namespace=${input('namespaceNames')}`,
    `--watch-namespace-selector=${input('namespaceSelector')}`,
    `--watch-label-selectors=${input('labelSelector')}`,
    `--image-registry=${input('imageRegistry')}`,
    ...settings,
    each('runFlags'),
  ]
}

/** An operator's name as a step of an input's path. */
export function keyOf(operator: string): string {
  return operator.replace(/\W/g, '_')
}

function mountedVolumes({ operators }: Shipped): { volume: IVolume; mount: IVolumeMount }[] {
  const items = operators
    .filter(({ pod }) => pod?.configFile)
    .map((operator) =>
      when(`configs.${keyOf(operator.name)}`, {
        path: `${operator.name}.yaml`,
        fieldRef: { apiVersion: 'v1', fieldPath: `metadata.annotations['${configAnnotation(operator)}']` },
      }),
    )
  const mounted = (condition: string, mountPath: string, volume: IVolume) => ({
    volume: when(condition, volume),
    mount: when(condition, { name: volume.name, mountPath }),
  })
  return [
    { volume: { name: 'tmp', emptyDir: { sizeLimit: '1Gi' } }, mount: { name: 'tmp', mountPath: '/tmp' } },
    ...operators.flatMap(({ name, pod }) =>
      Object.entries(pod?.volumes ?? {}).map(([path, volume]) => mounted(`on.${keyOf(name)}`, path, volume)),
    ),
    mounted('configs', CONFIG_DIR, { name: 'config', downwardAPI: { items } }),
  ]
}
