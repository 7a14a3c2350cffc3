/** All that may be chosen about an installation. The chart's `values.yaml` and its schema are made from this. */
import * as z from 'zod'
import { mergePatched } from '../kube/merge-patch.ts'
import { InvalidInput } from '../runtime/controller/problems.ts'

const text = (description: string) => z.string().default('').describe(description)
const texts = (description: string) => z.array(z.string()).default([]).describe(description)
const textMap = (description: string, given = {}) =>
  z.record(z.string(), z.string()).default(given).describe(description)
const anyMap = z.record(z.string(), z.unknown())
const map = (description: string, given = {}) => anyMap.default(given).describe(description)
const maps = (description: string) => z.array(anyMap).default([]).describe(description)
const toggle = (description: string, given: boolean) => z.boolean().default(given).describe(description)
const port = (given: number) => z.int().min(1024).max(65535).default(given)
const group = <Shape extends z.ZodRawShape>(description: string, shape: Shape) =>
  z
    .strictObject(shape)
    .prefault({} as never)
    .describe(description)
const namespaces = (description: string, given: string[] = []) =>
  z
    .array(z.string().regex(/^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/))
    .default(given)
    .describe(description)

/** Flags of `run` that the other objects depend on, so that they cannot be set for the pods alone. */
export const FIXED_RUN_FLAGS =
  /^--(installation|operators|watch-[-a-z]+|image-registry|config|kubeconfig|context|leader-elect(-identity)?|leader-election-(id|namespace)|(webhook|metrics|health-probe)-bind-address|metrics-secure)(=|$)/

export const valuesSchema = z.strictObject({
  image: group('No image is published: build one from the Dockerfile, push it, and name it here.', {
    repository: z.string().min(1).default('keelson'),
    tag: text("Default: the chart's appVersion. A digest may follow, as in 0.1.0@sha256:..."),
    pullPolicy: z.enum(['', 'Always', 'IfNotPresent', 'Never']).default(''),
  }),
  imagePullSecrets: texts("Names of Secrets in the installation's namespace."),
  imageRegistry: text(
    'A mirror for the default images of Loki, the collectors and the rest. `keelson images` lists them.',
  ),
  replicas: z.int().min(1).default(2).describe('One leads, and all serve webhooks.'),
  operators: texts('Default: all but dapr, whose permissions amount to cluster-admin.'),
  crds: toggle(
    "Installs and upgrades the operators' CRDs, but for those that something else has installed. None is ever deleted.",
    true,
  ),
  aggregatedRoles: toggle("Lets a namespace's admin and edit roles write the kinds that grant nothing further.", true),
  priorityLevel: toggle(
    "A level of the API server's for reads and the Lease, so that a webhook never queues behind the write that it admits.",
    true,
  ),
  watch: group('The part of the cluster to look after. Default: all of it.', {
    namespaces: namespaces('Keelson gets Roles in these, in place of permissions in the whole cluster.'),
    namespaceSelector: text('Selectors are written as for kubectl --selector.'),
    labelSelector: z.string().default(''),
  }),
  hostNetwork: toggle(
    "For a control plane that cannot reach pods' addresses. The three ports then have to be free on the nodes.",
    false,
  ),
  webhook: group("The API server has to reach this port. A private GKE cluster's firewall lets 10250 through.", {
    port: port(9443),
    pods: group('The webhook that injects agents and sidecars. It is never called for our own namespace.', {
      excludeNamespaces: namespaces('', ['kube-system']),
      namespaceSelector: z.string().default(''),
      objectSelector: z.string().default(''),
      timeoutSeconds: z.int().min(3).max(30).default(4).describe('How long a pod waits for an operator that hangs.'),
    }),
  }),
  probes: group('', { port: port(8081) }),
  metrics: group('', {
    port: port(8443),
    secure: toggle('Over TLS, and only to callers who may get /metrics. `keelson why` needs this.', true),
  }),
  monitoring: group('', {
    enabled: toggle("Monitors and alerts. They need the Prometheus operator's CRDs.", false),
    labels: textMap('For those, so that your Prometheus selects them.'),
    dashboards: toggle("ConfigMaps with the label grafana_dashboard, which Grafana's sidecar loads.", false),
  }),
  networkPolicy: group("Admits only the webhooks' and the metrics' port.", {
    enabled: z.boolean().default(false),
    from: maps('The peers that may use them. The API server has to be among them. Default: any.'),
    egress: maps('Rules for outgoing connections. Default: no limit.'),
  }),
  lokiConfig: text("The text of a file with featureGates, in the Loki operator's format: --set-file lokiConfig=FILE"),
  runFlags: z
    .array(
      z.string().meta({
        not: {
          description: 'These have values of their own, or cannot be set. Write --old-lease with =.',
          pattern: `${FIXED_RUN_FLAGS.source}|^--old-lease$`,
        },
      }),
    )
    .default([])
    .describe('More flags for `keelson run`, such as --log-level=debug.'),
  env: maps(''),
  envFrom: maps(''),
  resources: map('', { requests: { cpu: '100m', memory: '192Mi' }, limits: { memory: '1Gi' } }),
  podSecurityContext: map('The image names its user, so that OpenShift is free to choose another.', {
    runAsNonRoot: true,
    seccompProfile: { type: 'RuntimeDefault' },
  }),
  securityContext: map('', {
    allowPrivilegeEscalation: false,
    readOnlyRootFilesystem: true,
    capabilities: { drop: ['ALL'] },
  }),
  nodeSelector: textMap('', { 'kubernetes.io/os': 'linux' }),
  tolerations: maps(''),
  affinity: map(''),
  priorityClassName: z.string().default(''),
  commonLabels: textMap('For every object but the CRDs, and for the pods.'),
  podLabels: textMap(''),
  podAnnotations: textMap(''),
  serviceAccountName: text('One that exists already. Default: one is made.'),
  serviceAccountAnnotations: textMap(''),
  volumes: maps(''),
  volumeMounts: maps(''),
  extraObjects: maps('Any other objects, as they are.'),
})

export type Values = z.output<typeof valuesSchema>

/**
 * Lays each layer over the defaults and the layers before it, as Helm does: maps merge, and null removes a key.
 *
 * @throws InvalidInput that names every value at fault
 */
export function valuesFrom(...layers: unknown[]): Values {
  const merged = layers.reduce(mergePatched, valuesSchema.parse({})) as Record<string, unknown>
  // Without this, a map that has been removed whole would get its default back.
  const emptied = { resources: {}, podSecurityContext: {}, securityContext: {}, nodeSelector: {}, ...merged }
  const { data, error } = valuesSchema.safeParse(emptied)
  if (data) return data
  throw new InvalidInput(
    'InvalidValues',
    error.issues.map(({ path, message }) => ({ path: path as string[], message })),
  )
}
