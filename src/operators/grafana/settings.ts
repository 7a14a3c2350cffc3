import { existsSync } from 'node:fs'
import { hostPort } from 'keelson/advanced'
import { parseDuration } from 'keelson/kube'
import * as z from 'zod'
import { imageRegistry } from '../mirror.ts'
import { GRAFONNET_URL } from './sources/jsonnet/grafonnet.ts'

export const GRAFANA_VERSION = '13.1.3'

export const settingsSchema = z.object({
  imageRegistry,
  grafanaImage: z
    .string()
    .optional()
    .meta({
      description: `the image of a Grafana that names no version (default: version ${GRAFANA_VERSION})`,
      env: 'RELATED_IMAGE_GRAFANA',
    }),
  clusterDomain: z
    .string()
    .default('')
    .meta({ description: "the cluster's DNS domain. Without it, admin URLs end in .svc", env: 'CLUSTER_DOMAIN' }),
  defaultResyncPeriod: z
    .string()
    .refine((text) => (parseDuration(text) ?? -1) >= 0, 'must be a duration such as 30s or 10m')
    .default('10m')
    .meta({
      description: 'how often content that names no period is compared with Grafana; 0 is never (default: 10m)',
      env: 'DEFAULT_RESYNC_PERIOD',
    }),
  grafanaComUrl: z
    .url({ protocol: /^https?$/, error: 'must be an http or https URL' })
    .default('https://grafana.com')
    .meta({ description: 'where grafanaCom dashboards come from (default: https://grafana.com)' }),
  grafonnet: z
    .string()
    .refine((source) => /^https?:/.test(source) || existsSync(source), {
      error: ({ input }) => `${input}: no such file`,
    })
    .default(GRAFONNET_URL)
    .meta({
      description: 'grafonnet-lib as a .tar.gz, by URL or as a file (default: download its last commit from GitHub)',
      env: 'GRAFONNET',
    }),
  grafanaConnectTo: hostPort.optional().meta({
    description: 'HOST:PORT to which connections to instances in the cluster go, for an operator that runs outside it',
  }),
  grafanaDashboardNamespaces: z.array(z.string()).default([]).meta({
    description:
      'a namespace, or * for all, from which a legacy Grafana without dashboardNamespaceSelector also takes dashboards',
    env: 'DASHBOARD_NAMESPACES',
  }),
  grafanaTokenFile: z
    .string()
    .default('/var/run/secrets/grafana.com/serviceaccount/token')
    .meta({ description: "the operator's token for instances with client.useKubeAuth" }),
  grafanaTokenUrls: z
    .array(z.string())
    .default([])
    .meta({ description: 'an admin URL to which that token may be sent, with * as a wildcard (default: none)' }),
})

export type Settings = z.output<typeof settingsSchema>
