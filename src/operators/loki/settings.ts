import { hostPort } from 'keelson/advanced'
import { messageOf } from 'keelson/kube'
import * as z from 'zod'
import { imageRegistry } from '../mirror.ts'
import { readGatesFile } from './gates.ts'

const image = (name: string, description: string, env: string) => z.string().default(name).meta({ description, env })

/** OpenShift's installer sets these for an operator on a cluster with short-lived cloud credentials. */
const cloud = (env: string, description: string) =>
  z
    .string()
    .optional()
    .meta({ description: `on OpenShift, ${description}`, env })

export const settingsSchema = z.object({
  imageRegistry,
  config: z
    .string()
    .optional()
    .transform((path, context) => {
      try {
        return readGatesFile(path)
      } catch (error) {
        context.addIssue({ code: 'custom', message: `${path}: ${messageOf(error)}` })
        return z.NEVER
      }
    })
    .meta({
      description: "a file with featureGates, in the Loki operator's format (default: the gateway and the webhooks on)",
    }),
  clusterDomain: z
    .string()
    .default('cluster.local')
    .meta({ description: "the cluster's DNS domain", env: 'CLUSTER_DOMAIN' }),
  lokiExpose: z
    .enum(['auto', 'ingress', 'route'])
    .default('auto')
    .meta({ description: 'ingress, route, or auto for a Route where the cluster has that kind' }),
  lokiConnectTo: hostPort.optional().meta({
    description:
      'HOST:PORT to which connections to a leaving ingester go, for an operator that runs outside the cluster',
  }),
  lokiImage: image('docker.io/grafana/loki:3.7.3', "Loki's image", 'RELATED_IMAGE_LOKI'),
  lokiGatewayImage: image(
    'quay.io/observatorium/api:main-2026-08-13-db2b289',
    "the gateway's image",
    'RELATED_IMAGE_GATEWAY',
  ),
  lokiOpaImage: image(
    'quay.io/observatorium/opa-openshift:main-2026-07-01-dbb77e0',
    "the image of the gateway's authorizer on OpenShift",
    'RELATED_IMAGE_OPA',
  ),
  // Its makers publish it under no other tag.
  lokiPassthroughGatewayImage: image(
    'quay.io/openshift-logging/passthrough-gateway:latest',
    "the gateway's image in mode passthrough",
    'RELATED_IMAGE_PASSTHROUGH_GATEWAY',
  ),
  lokiZoneWaitImage: image(
    'docker.io/library/busybox:1.37',
    'an image with a shell, in which a pod waits for its zone',
    'RELATED_IMAGE_ZONE_WAIT',
  ),
  awsRoleArn: cloud('ROLEARN', 'the AWS role for object storage'),
  azureClientId: cloud('CLIENTID', 'the Azure client'),
  azureTenantId: cloud('TENANTID', 'the Azure tenant'),
  azureSubscriptionId: cloud('SUBSCRIPTIONID', 'the Azure subscription'),
  azureRegion: cloud('REGION', 'the Azure region'),
  gcpProjectNumber: cloud('PROJECT_NUMBER', 'the GCP project'),
  gcpPoolId: cloud('POOL_ID', 'the GCP identity pool'),
  gcpProviderId: cloud('PROVIDER_ID', 'the GCP identity provider'),
  gcpServiceAccountEmail: cloud('SERVICE_ACCOUNT_EMAIL', 'the GCP service account'),
})

export type Settings = z.output<typeof settingsSchema>
