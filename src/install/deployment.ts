import type { IContainer, IVolume, IVolumeMount } from 'kubernetes-models/v1'
import { fromField } from '../kube/env.ts'
import { Deployment, make, PodDisruptionBudget, Service } from '../kube/kinds.ts'
import type { KubeObject, StringMap } from '../kube/objects.ts'
import type { Plan } from './plan.ts'

const PORTS = { webhooks: 9443, metrics: 8080, probes: 8081 }
/** Where the Dockerfile puts it. */
const DAPR_CHART = '/opt/keelson/charts/dapr.tgz'
const LOKI_CONFIG = { annotation: 'keelson.dev/loki-config', dir: '/etc/keelson', file: 'loki.yaml' }

export function labelsOf({ name }: Plan): StringMap {
  return { 'app.kubernetes.io/name': 'keelson', 'app.kubernetes.io/instance': name }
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
  const { name, namespace, lokiConfig } = plan
  const selector = { matchLabels: labelsOf(plan) }
  const mounted = mountedVolumes(plan)
  const template = {
    metadata: {
      labels: labelsOf(plan),
      annotations: lokiConfig ? { [LOKI_CONFIG.annotation]: lokiConfig } : undefined,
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
    name: 'keelson',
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
    operators: plan.operators.join(),
    // A container that is restarted in its pod then leads again at once.
    'leader-elect-identity': '$(POD_NAME)_$(POD_UID)',
    'watch-namespace': plan.namespaces?.join(),
    'watch-namespace-selector': plan.namespaceSelector,
    'watch-label-selectors': plan.labelSelector,
    'dapr-chart': plan.operators.includes('dapr') && DAPR_CHART,
    config: plan.lokiConfig && `${LOKI_CONFIG.dir}/${LOKI_CONFIG.file}`,
  }
  const ours = Object.entries(flags).flatMap(([flag, value]) => (value ? `--${flag}=${value}` : []))
  return ['run', ...ours, ...plan.runFlags]
}

function mountedVolumes({ operators, lokiConfig }: Plan): { volume: IVolume; mount: IVolumeMount }[] {
  const at = (mountPath: string, volume: IVolume) => ({ volume, mount: { name: volume.name, mountPath } })
  // With Grafana's audience, the token that goes to an instance is of no use against the API server.
  const serviceAccountToken = { audience: 'operator.grafana.com', expirationSeconds: 3600, path: 'token' }
  // An annotation, unlike a ConfigMap, rolls the pods when it changes.
  const fieldRef = { apiVersion: 'v1', fieldPath: `metadata.annotations['${LOKI_CONFIG.annotation}']` }
  return [
    at('/tmp', { name: 'tmp', emptyDir: { sizeLimit: '1Gi' } }),
    operators.includes('grafana')
      ? at('/var/run/secrets/grafana.com/serviceaccount', {
          name: 'grafana-token',
          projected: { sources: [{ serviceAccountToken }] },
        })
      : [],
    lokiConfig
      ? at(LOKI_CONFIG.dir, { name: 'loki-config', downwardAPI: { items: [{ path: LOKI_CONFIG.file, fieldRef }] } })
      : [],
  ].flat()
}
