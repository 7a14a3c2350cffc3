import { defineKind, int32, int64, object, stringMap } from 'keelson'
import { IMMUTABLE, ruled } from 'keelson/advanced'
import type { ObjectOf } from 'keelson/kube'
import * as z from 'zod'
import { API_VERSION, CATEGORIES, keySelector, labelSelector, plugins } from './common.ts'
import { overrides } from './overrides.ts'

const tls = ruled(
  object({
    insecureSkipVerify: z.boolean().describe("Accepts any certificate as Grafana's."),
    certSecretRef: object({
      name: z.string().describe("The Secret's name."),
      namespace: z.string().describe("Default: this resource's."),
    })
      .partial()
      .describe('A Secret with ca.crt, or with tls.crt and tls.key, or with all three.'),
  }).partial(),
  {
    rule: 'has(self.insecureSkipVerify) != has(self.certSecretRef)',
    message: 'needs exactly one of insecureSkipVerify and certSecretRef',
  },
)

export type ClientTls = z.infer<typeof tls>

const client = object({
  timeout: int64.describe('Seconds for one request. The default is 10, and zero or less is no limit.'),
  preferIngress: z.boolean().describe('Reaches Grafana by its Route, HTTPRoute or Ingress, and not by its Service.'),
  tls: tls.describe("How Grafana's certificate is checked, and what the operator presents."),
  headers: stringMap.describe('Sent with every request.'),
  useKubeAuth: z.boolean().describe("Signs in with the operator's own token, where the operator's settings allow it."),
}).partial()

const external = object({
  url: z
    .string()
    .regex(/^https?:\/\/.+$/, 'must start with http:// or https://')
    .describe('Its address.'),
  apiKey: keySelector.optional().describe('A token, which is preferred to a user and password.'),
  adminUser: keySelector.optional().describe("The key of a Secret that contains the user's name."),
  adminPassword: keySelector.optional().describe('The key of a Secret that contains the password.'),
  tls: tls.optional().describe('Used where client.tls is not set.'),
  tenantNamespace: ruled(z.string(), IMMUTABLE).default('default').describe("The namespace within Grafana's /apis."),
})

const namespaces = (what: string): z.ZodArray<z.ZodString> =>
  z.array(z.string()).describe(`The other namespaces that may send ${what}, or *.`)

const acceptFrom = object({
  default: z.array(z.string()).describe('For what is not listed here. Default: *.'),
  alertRuleGroups: namespaces('GrafanaAlertRuleGroups'),
  contactPoints: namespaces('GrafanaContactPoints'),
  dashboards: namespaces('GrafanaDashboards'),
  datasources: namespaces('GrafanaDatasources'),
  folders: namespaces('GrafanaFolders'),
  libraryPanels: namespaces('GrafanaLibraryPanels'),
  manifests: namespaces('GrafanaManifests'),
  muteTimings: namespaces('GrafanaMuteTimings'),
  notificationPolicy: namespaces('the GrafanaNotificationPolicy'),
  notificationTemplates: namespaces('GrafanaNotificationTemplates'),
  plugins: z.array(z.string()).describe('The other namespaces whose content may ask for plugins, or *.'),
}).partial()

export type Acceptable = Exclude<keyof z.infer<typeof acceptFrom>, 'default'>

const dashboardConfigMaps = object({
  label: z.string().min(1).default('grafana_dashboard').describe('The label that such a ConfigMap has.'),
  labelValue: z.string().optional().describe('Default: any value.'),
  folderAnnotation: z.string().default('grafana_folder').describe("The annotation with its folder's title."),
  namespaces: z.array(z.string()).optional().describe("Where to look beside this resource's own, or * for all."),
})

const spec = object({
  version: z.string().describe("A tag of Grafana's image, or a whole image. If empty, the default is stored here."),
  config: z
    .record(z.string(), stringMap)
    .meta({ description: 'grafana.ini, by section and key.', 'x-kubernetes-preserve-unknown-fields': true }),
  ...overrides,
  client: client.describe('How the operator talks to Grafana.'),
  external: external.describe('A Grafana that runs elsewhere. It gets content, and no children.'),
  preferences: object({ homeDashboardUid: z.string().describe('The uid of a GrafanaDashboard to show first.') })
    .partial()
    .describe("Those of Grafana's organisation."),
  disableDefaultAdminSecret: z.boolean().describe('Leaves out the admin Secret and the two variables that name it.'),
  disableDefaultSecurityContext: z
    .enum(['Pod', 'Container', 'All'])
    .describe('Leaves out the default security context of the pod, the container or both.'),
  plugins: plugins.describe('Plugins to install, beside those that content asks for. A change restarts Grafana.'),
  acceptFrom: acceptFrom.describe('Limits what other namespaces may send. What they have sent beyond that is removed.'),
  dashboardConfigMaps: dashboardConfigMaps.describe('Takes each .json key of labelled ConfigMaps as a dashboard.'),
  suspend: z.boolean().describe('Leaves the children as they are.'),
  jsonnet: object({ libraryLabelSelector: labelSelector.describe('Has no effect.') })
    .partial()
    .describe('Has no effect.'),
}).partial()

const content = z.array(z.string()).optional().describe('What this instance holds, as NAMESPACE/NAME/IDENTITY.')

export const Grafana = defineKind({
  apiVersion: API_VERSION,
  kind: 'Grafana',
  plural: 'grafanas',
  categories: CATEGORIES,
  description: 'A Grafana server, run in this namespace or reached at a URL.',
  spec: spec.prefault({}),
  status: {
    stage: z.string().optional().describe('How far the last reconcile came. The last stage is complete.'),
    stageStatus: z.string().optional().describe('success, failed or in progress.'),
    lastMessage: z.string().optional().describe('Why the stage is not a success.'),
    adminUrl: z.string().optional().describe('Where the operator reaches Grafana.'),
    version: z.string().optional().describe('The version that Grafana itself reports.'),
    replicas: int32.optional().describe('Pods that exist.'),
    selector: z.string().optional().describe('Selects the pods.'),
    inheritedCertSecret: z
      .string()
      .optional()
      .describe("Another namespace's certSecretRef that was in use before authors were recorded, and its address."),
    alertRuleGroups: content,
    contactPoints: content,
    dashboards: content,
    datasources: content,
    folders: content,
    libraryPanels: content,
    manifests: content,
    muteTimings: content,
    notificationTemplates: content,
    serviceaccounts: content,
  },
  columns: [
    { name: 'Version', type: 'string', jsonPath: '.status.version' },
    { name: 'Stage', type: 'string', jsonPath: '.status.stage' },
    { name: 'Stage status', type: 'string', jsonPath: '.status.stageStatus' },
    { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' },
  ],
  scale: {
    specReplicasPath: '.spec.deployment.spec.replicas',
    statusReplicasPath: '.status.replicas',
    labelSelectorPath: '.status.selector',
  },
})

export type Grafana = ObjectOf<typeof Grafana>
export type GrafanaSpec = Grafana['spec']
