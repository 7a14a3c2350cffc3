import { defineKind, duration, freeform, int64, object } from 'keelson'
import type { ObjectOf } from 'keelson/kube'
import * as z from 'zod'
import { keySelector } from '../../api/common.ts'
import { LEGACY_API_VERSION, PHASE_COLUMNS, phaseFields, plugins } from './common.ts'

const bytes = z.string().meta({ format: 'byte' })

export const LegacyDashboard = defineKind({
  apiVersion: LEGACY_API_VERSION,
  kind: 'GrafanaDashboard',
  plural: 'grafanadashboards',
  description:
    'A dashboard for each legacy Grafana that selects it. The first source that answers counts, in the order ' +
    'grafanaCom, url, configMapRef, gzipConfigMapRef, gzipJson, json.',
  spec: object({
    grafanaCom: object({
      id: int64.describe('Its number there.'),
      revision: int64.optional().describe('Default: the highest.'),
    }).describe('A dashboard published on grafana.com.'),
    url: z.string().describe('Where to download the model.'),
    configMapRef: keySelector.describe('The key of a ConfigMap that contains the model.'),
    gzipConfigMapRef: keySelector.describe('The key of a ConfigMap that contains it gzipped.'),
    gzipJson: bytes.describe('The model, gzipped and then encoded as base64.'),
    json: z.string().describe('The model as JSON text.'),
    jsonnet: z.string().describe('A Jsonnet program that gives the model.'),
    contentCacheDuration: duration.describe('How long a download is used. The default is for ever.'),
    customFolderName: z.string().describe("The folder's title. The default is the namespace."),
    datasources: z
      .array(
        object({
          inputName: z.string().describe('The name of the placeholder.'),
          datasourceName: z.string().describe('What takes its place.'),
        }),
      )
      .describe('Fills placeholders in the model.'),
    plugins: plugins.describe('Plugins to install. A change restarts Grafana.'),
    name: z.string().describe('Version 3 asked for a file name here. It changes nothing.'),
  })
    .partial()
    .prefault({}),
  status: {
    ...phaseFields,
    uid: z.string().optional().describe('Its uid in Grafana.'),
    id: int64.optional().describe('Its id in Grafana.'),
    slug: z.string().optional().describe("Its name in Grafana's URLs."),
    hash: z.string().optional().describe('A hash of what was sent.'),
    contentCache: bytes.optional().describe('The download, gzipped.'),
    contentTimestamp: z.string().meta({ format: 'date-time' }).optional().describe('When it was downloaded.'),
    contentUrl: z.string().optional().describe('Where it came from.'),
    error: object({
      code: int64.describe('The HTTP status, or 0.'),
      error: z.string().describe('The message.'),
      retries: int64.optional().describe('Keelson does not set it.'),
    })
      .optional()
      .describe('Why the last reconcile failed.'),
  },
  columns: PHASE_COLUMNS,
})

export type LegacyDashboard = ObjectOf<typeof LegacyDashboard>

export const LegacyFolder = defineKind({
  apiVersion: LEGACY_API_VERSION,
  kind: 'GrafanaFolder',
  plural: 'grafanafolders',
  description: 'A folder and its permissions, for each legacy Grafana that selects it.',
  spec: object({
    title: z.string().describe('Its title in Grafana.'),
    permissions: z
      .array(
        object({
          permissionTargetType: z.string().describe('role, teamId or userId.'),
          permissionTarget: z.string().describe("The role's name, or the id."),
          permissionLevel: int64.describe('1 to view, 2 to edit, 4 to administer.'),
        }),
      )
      .optional()
      .describe("All of the folder's permissions. Without any, only admins see it."),
  }),
  status: phaseFields,
  columns: PHASE_COLUMNS,
})

export type LegacyFolder = ObjectOf<typeof LegacyFolder>

const datasource = object({
  uid: z.string().describe('Its uid in Grafana.'),
  orgId: int64.describe('Its organisation. Default: 1.'),
  access: z.string().describe('proxy or direct.'),
  url: z.string().describe('The address of the data.'),
  database: z.string().describe('For types that have one.'),
  user: z.string().describe('For types that sign in with one.'),
  password: z.string().describe("That user's password. Grafana 9 and later take it from secureJsonData."),
  basicAuth: z.boolean().describe('Whether requests carry basic authentication.'),
  basicAuthUser: z.string().describe('Its user.'),
  basicAuthPassword: z.string().describe('Its password. Grafana 9 and later take it from secureJsonData.'),
  withCredentials: z.boolean().describe('Whether browsers send credentials to other origins.'),
  isDefault: z.boolean().describe('Whether new panels start with it. An organisation can have one.'),
  editable: z.boolean().describe("Whether Grafana's UI may edit it."),
  version: int64.describe('Grafana keeps a copy that has a higher one.'),
  jsonData: freeform.describe('Settings of this type.'),
  secureJsonData: freeform.describe('Settings that Grafana encrypts.'),
  customJsonData: freeform.describe('Takes the place of jsonData.'),
  customSecureJsonData: freeform.describe('Takes the place of secureJsonData.'),
})
  .partial()
  .extend({
    name: z.string().describe('Its name in Grafana.'),
    type: z.string().describe("The plugin's id, such as loki."),
  })

export type DatasourceEntry = z.infer<typeof datasource>

export const LegacyDataSource = defineKind({
  apiVersion: LEGACY_API_VERSION,
  kind: 'GrafanaDataSource',
  plural: 'grafanadatasources',
  description: 'A provisioning file for the legacy Grafana of this namespace. A change restarts that Grafana.',
  spec: object({
    name: z.string().optional().describe('Changes nothing: the file is named after the resource.'),
    datasources: z.array(datasource).describe('The entries of the file.'),
  }),
  status: phaseFields,
  columns: PHASE_COLUMNS,
})

export type LegacyDataSource = ObjectOf<typeof LegacyDataSource>

export const LegacyNotificationChannel = defineKind({
  apiVersion: LEGACY_API_VERSION,
  kind: 'GrafanaNotificationChannel',
  plural: 'grafananotificationchannels',
  description: 'Not supported, since Grafana 11 has no notification channels. Those that exist are left alone.',
  spec: object({ name: z.string().describe('Not supported.'), json: z.string().describe('Not supported.') })
    .partial()
    .prefault({}),
  status: {
    ...phaseFields,
    uid: z.string().optional().describe('Stays as it is.'),
    id: int64.optional().describe('Stays as it is.'),
    hash: z.string().optional().describe('Stays as it is.'),
  },
  columns: PHASE_COLUMNS,
})

export type LegacyNotificationChannel = ObjectOf<typeof LegacyNotificationChannel>
