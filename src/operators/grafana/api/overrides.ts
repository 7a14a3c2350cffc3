import { embedded, int32, intOrString, object, stringMap } from 'keelson'
import type { IDeploymentStrategy } from 'kubernetes-models/apps/v1'
import type { IIngressSpec } from 'kubernetes-models/networking.k8s.io/v1'
import type {
  ILocalObjectReference,
  IObjectReference,
  IPersistentVolumeClaimSpec,
  IPodSpec,
  IServiceSpec,
} from 'kubernetes-models/v1'
import * as z from 'zod'
import { labelSelector } from './common.ts'
import { httpRouteSpec } from './http-route.ts'

const metadata = object({
  labels: stringMap.describe("Added to the object's labels."),
  annotations: stringMap.describe('Added to its annotations.'),
})
  .partial()
  .describe('Labels and annotations.')

export type MetadataOverride = z.infer<typeof metadata>

const override = <Spec extends z.ZodType>(spec: Spec) =>
  object({ metadata, spec: spec.describe('Merged into its spec.') }).partial()

const deploymentSpec = object({
  replicas: int32.describe('The number of pods.'),
  selector: labelSelector.describe('Selects the pods. It starts from the label app.'),
  template: override(embedded<Partial<IPodSpec>>('PodSpec')).describe('The pod.'),
  strategy: embedded<IDeploymentStrategy>('DeploymentStrategy').describe('How pods are replaced.'),
  minReadySeconds: int32.describe('How long a pod must be ready to count as available.'),
  revisionHistoryLimit: int32.describe('How many old ReplicaSets stay.'),
  paused: z.boolean().describe('Holds rollouts back.'),
  progressDeadlineSeconds: int32.describe('When a rollout counts as stuck.'),
}).partial()

const routeTarget = object({
  kind: z.enum(['Service', '']).default('Service').describe('Always a Service.'),
  name: z.string().min(1).describe("The Service's name."),
  weight: int32.min(0).max(256).default(100).describe('Its share of the requests.'),
})

const routeSpec = object({
  host: z.string().describe('The host to answer for.'),
  subdomain: z.string().describe("A name under the router's domain, in place of host."),
  path: z.string().describe('Only paths that start with this.'),
  to: routeTarget.describe("Where requests go. Default: Grafana's Service."),
  alternateBackends: z.array(routeTarget).describe('More Services that share them.'),
  port: object({ targetPort: intOrString.describe('Its name or number.') }).describe('The port to send to.'),
  tls: object({
    termination: z.enum(['edge', 'reencrypt', 'passthrough']).describe('Where TLS ends.'),
    insecureEdgeTerminationPolicy: z
      .enum(['Allow', 'None', 'Redirect', ''])
      .optional()
      .describe('What becomes of plain HTTP.'),
    certificate: z.string().optional().describe("The router's certificate for this host, as PEM."),
    key: z.string().optional().describe('Its private key, as PEM.'),
    caCertificate: z.string().optional().describe('Its chain, as PEM.'),
    destinationCACertificate: z.string().optional().describe("For reencrypt: the CA of Grafana's certificate."),
    externalCertificate: object({ name: z.string().optional().describe("The Secret's name.") })
      .optional()
      .describe('A Secret in place of certificate and key.'),
  }).describe('How TLS is handled.'),
  wildcardPolicy: z.string().describe('None or Subdomain.'),
}).partial()

/** The fields of a Grafana that are merged into its children. */
export const overrides = {
  deployment: override(deploymentSpec).describe('Merged into the Deployment, whose container is named grafana.'),
  service: override(embedded<IServiceSpec>('ServiceSpec')).describe('Merged into the Service.'),
  serviceAccount: object({
    metadata,
    secrets: z.array(embedded<IObjectReference>('ObjectReference')).describe('Passed to the ServiceAccount.'),
    imagePullSecrets: z
      .array(embedded<ILocalObjectReference>('LocalObjectReference'))
      .describe('Secrets with which to pull the images.'),
    automountServiceAccountToken: z.boolean().describe('Whether pods get its token.'),
  })
    .partial()
    .describe('Merged into the ServiceAccount.'),
  persistentVolumeClaim: override(embedded<IPersistentVolumeClaimSpec>('PersistentVolumeClaimSpec')).describe(
    'Makes the PersistentVolumeClaim NAME-pvc. To keep data in it, point the volume grafana-data at it in `deployment`.',
  ),
  ingress: override(embedded<IIngressSpec>('IngressSpec')).describe('Makes an Ingress, with this merged in.'),
  route: override(routeSpec).describe('Makes an OpenShift Route, with this merged in.'),
  httpRoute: override(httpRouteSpec).describe('Makes an HTTPRoute, with this merged in.'),
}
