import type { IContainer, IVolume, IVolumeMount } from 'kubernetes-models/v1'
import { fromField } from '../kube/env.ts'
import { Deployment, make, PodDisruptionBudget, Service } from '../kube/kinds.ts'
import type { KubeObject, StringMap } from '../kube/objects.ts'
import { flagOf, type Operator } from '../runtime/controller/operator.ts'
import type { Plan } from './plan.ts'

const PORTS = { webhooks: 9443, metrics: 8080, probes: 8081 }
const CONFIG_DIR = '/etc/keelson'

/** An annotation, unlike a ConfigMap, rolls the pods when it changes. */
export function configAnnotation({ name }: Operator): string {
  return `keelson.dev/${name}-config`
}

export function labelsOf({ program, name }: Pick<Plan, 'program' | 'name'>): StringMap {
  return { 'app.kubernetes.io/name': program.name, 'app.kubernetes.io/instance': name }
}

export function service(plan: Plan): KubeObject {
  const ports = [
    { name: 'webhooks', port: 443, targetPort: 'webhooks' },
    { name: 'metrics', port: PORTS.metrics, targetPort: 'metrics' },
  ]
  return make(Service, { name: plan.name, namespace: plan.namespace }, { spec: { selector: labelsOf(plan), ports } })
}

/** It lets one pod go at a time, so it never blocks the drain of a node, even with one replica. */
export function disruptionBudget(plan: Plan): KubeObject {
  const selector = { matchLabels: labelsOf(plan) }
  return make(
    PodDisruptionBudget,
    { name: plan.name, namespace: plan.namespace },
    { spec: { selector, maxUnavailable: 1, unhealthyPodEvictionPolicy: 'AlwaysAllow' } },
  )
}

export function deployment(plan: Plan): KubeObject {
  const { name, namespace } = plan
  const files = withConfigFile(plan).map((operator) => [configAnnotation(operator), plan.configFiles[operator.name]])
  const selector = { matchLabels: labelsOf(plan) }
  const mounted = mountedVolumes(plan)
  const template = {
    metadata: {
      labels: labelsOf(plan),
      annotations: files.length > 0 ? Object.fromEntries(files) : undefined,
    },
    spec: {
      serviceAccountName: name,
      imagePullSecrets: plan.imagePullSecrets?.map((secret) => ({ name: secret })),
      nodeSelector: { 'kubernetes.io/os': 'linux' },
      // The image names its user, so that OpenShift is free to choose another.
      securityContext: { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' as const } },
      topologySpreadConstraints: ['kubernetes.io/hostname', 'topology.kubernetes.io/zone'].map((topologyKey) => ({
        topologyKey,
        maxSkew: 1,
        whenUnsatisfiable: 'ScheduleAnyway' as const,
        labelSelector: selector,
        matchLabelKeys: ['pod-template-hash'],
      })),
      containers: [{ ...container(plan), volumeMounts: mounted.map(({ mount }) => mount) }],
      volumes: mounted.map(({ volume }) => volume),
    },
  }
  const strategy = { type: 'RollingUpdate' as const, rollingUpdate: { maxUnavailable: 0, maxSurge: 1 } }
  return make(Deployment, { name, namespace }, { spec: { replicas: plan.replicas, selector, strategy, template } })
}

function container(plan: Plan): IContainer {
  const get = (path: string) => ({ httpGet: { path, port: 'probes' }, timeoutSeconds: 5 })
  return {
    name: plan.program.name,
    image: plan.image,
    args: runArguments(plan),
    env: [fromField('POD_NAME', 'metadata.name'), fromField('POD_UID', 'metadata.uid')],
    ports: Object.entries(PORTS).map(([name, containerPort]) => ({ name, containerPort })),
    readinessProbe: { ...get('/readyz'), periodSeconds: 2 },
    livenessProbe: { ...get('/healthz'), periodSeconds: 10, failureThreshold: 6 },
    // The webhooks must be served until every node has taken the pod out of the Service.
    lifecycle: { preStop: { sleep: { seconds: 5 } } },
    resources: { requests: { cpu: '100m', memory: '192Mi' }, limits: { memory: '1Gi' } },
    securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: ['ALL'] } },
    terminationMessagePolicy: 'FallbackToLogsOnError',
  }
}

function runArguments(plan: Plan): string[] {
  const flags = {
    installation: plan.name,
    operators: plan.operators.map(({ name }) => name).join(),
    // A container that is restarted in its pod then leads again at once.
    'leader-elect-identity': '$(POD_NAME)_$(POD_UID)',
    'watch-namespace': plan.namespaces?.join(),
    'watch-namespace-selector': plan.namespaceSelector,
    'watch-label-selectors': plan.labelSelector,
  }
  const settings = [
    ...plan.operators.flatMap(({ pod }) => Object.entries(pod?.settings ?? {})),
    ...withConfigFile(plan).map(({ name, pod }) => [pod?.configFile?.setting ?? '', `${CONFIG_DIR}/${name}.yaml`]),
  ]
  const ours = Object.entries(flags).flatMap(([flag, value]) => (value ? `--${flag}=${value}` : []))
  return ['run', ...ours, ...settings.map(([name = '', value]) => `${flagOf(name)}=${value}`), ...plan.runFlags]
}

function withConfigFile({ operators, configFiles }: Plan): Operator[] {
  return operators.filter(({ name }) => configFiles[name])
}

function mountedVolumes(plan: Plan): { volume: IVolume; mount: IVolumeMount }[] {
  const items = withConfigFile(plan).map((operator) => ({
    path: `${operator.name}.yaml`,
    fieldRef: { apiVersion: 'v1', fieldPath: `metadata.annotations['${configAnnotation(operator)}']` },
  }))
  const volumes: [string, IVolume][] = [
    ['/tmp', { name: 'tmp', emptyDir: { sizeLimit: '1Gi' } }],
    ...plan.operators.flatMap(({ pod }) => Object.entries(pod?.volumes ?? {})),
  ]
  if (items.length > 0) volumes.push([CONFIG_DIR, { name: 'config', downwardAPI: { items } }])
  return volumes.map(([mountPath, volume]) => ({ volume, mount: { name: volume.name, mountPath } }))
}
