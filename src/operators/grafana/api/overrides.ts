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

const metadata = object({ labels: stringMap, annotations: stringMap }).partial()

export type MetadataOverride = z.infer<typeof metadata>

const override = <Spec extends z.ZodType>(spec: Spec) => object({ metadata, spec }).partial()

const deploymentSpec = object({
  replicas: int32,
  selector: labelSelector,
  template: override(embedded<Partial<IPodSpec>>('PodSpec')),
  strategy: embedded<IDeploymentStrategy>('DeploymentStrategy'),
  minReadySeconds: int32,
  revisionHistoryLimit: int32,
  paused: z.boolean(),
  progressDeadlineSeconds: int32,
}).partial()

const routeTarget = object({
  kind: z.enum(['Service', '']).default('Service'),
  name: z.string().min(1),
  weight: int32.min(0).max(256).default(100),
})

const routeSpec = object({
  host: z.string(),
  subdomain: z.string(),
  path: z.string(),
  to: routeTarget,
  alternateBackends: z.array(routeTarget),
  port: object({ targetPort: intOrString }),
  tls: object({
    termination: z.enum(['edge', 'reencrypt', 'passthrough']),
    insecureEdgeTerminationPolicy: z.enum(['Allow', 'None', 'Redirect', '']).optional(),
    certificate: z.string().optional(),
    key: z.string().optional(),
    caCertificate: z.string().optional(),
    destinationCACertificate: z.string().optional(),
    externalCertificate: object({ name: z.string().optional() }).optional(),
  }),
  wildcardPolicy: z.string(),
}).partial()

/** The fields of a Grafana that are merged into its children. */
export const overrides = {
  deployment: override(deploymentSpec).describe('Merged into the Deployment, whose container is named grafana.'),
  service: override(embedded<IServiceSpec>('ServiceSpec')).describe('Merged into the Service.'),
  serviceAccount: object({
    metadata,
    secrets: z.array(embedded<IObjectReference>('ObjectReference')),
    imagePullSecrets: z.array(embedded<ILocalObjectReference>('LocalObjectReference')),
    automountServiceAccountToken: z.boolean(),
  })
    .partial()
    .describe('Merged into the ServiceAccount.'),
  persistentVolumeClaim: override(embedded<IPersistentVolumeClaimSpec>('PersistentVolumeClaimSpec')).describe(
    'Makes the claim NAME-pvc. To keep data in it, point the volume grafana-data at it in `deployment`.',
  ),
  ingress: override(embedded<IIngressSpec>('IngressSpec')).describe('Makes an Ingress, with this merged in.'),
  route: override(routeSpec).describe('Makes an OpenShift Route, with this merged in.'),
  httpRoute: override(httpRouteSpec).describe('Makes an HTTPRoute, with this merged in.'),
}
