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
    grafanaCom: object({ id: int64, revision: int64.optional() }),
    url: z.string(),
    configMapRef: keySelector,
    gzipConfigMapRef: keySelector,
    gzipJson: bytes,
    json: z.string(),
    jsonnet: z.string().describe('Not supported.'),
    contentCacheDuration: duration.describe('How long a download is used. The default is for ever.'),
    customFolderName: z.string().describe("The folder's title. The default is the namespace."),
    datasources: z.array(object({ inputName: z.string(), datasourceName: z.string() })),
    plugins,
    name: z.string().describe('Version 3 asked for a file name here. It changes nothing.'),
  })
    .partial()
    .prefault({}),
  status: {
    ...phaseFields,
    uid: z.string().optional(),
    id: int64.optional(),
    slug: z.string().optional(),
    hash: z.string().optional(),
    contentCache: bytes.optional(),
    contentTimestamp: z.string().meta({ format: 'date-time' }).optional(),
    contentUrl: z.string().optional(),
    error: object({ code: int64, error: z.string(), retries: int64.optional() }).optional(),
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
    title: z.string(),
    permissions: z
      .array(
        object({
          permissionTargetType: z.string().describe('role, teamId or userId.'),
          permissionTarget: z.string(),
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
  uid: z.string(),
  orgId: int64,
  access: z.string(),
  url: z.string(),
  database: z.string(),
  user: z.string(),
  password: z.string(),
  basicAuth: z.boolean(),
  basicAuthUser: z.string(),
  basicAuthPassword: z.string(),
  withCredentials: z.boolean(),
  isDefault: z.boolean(),
  editable: z.boolean(),
  version: int64,
  jsonData: freeform,
  secureJsonData: freeform,
  customJsonData: freeform.describe('Takes the place of jsonData.'),
  customSecureJsonData: freeform.describe('Takes the place of secureJsonData.'),
})
  .partial()
  .extend({ name: z.string(), type: z.string() })

export type DatasourceEntry = z.infer<typeof datasource>

export const LegacyDataSource = defineKind({
  apiVersion: LEGACY_API_VERSION,
  kind: 'GrafanaDataSource',
  plural: 'grafanadatasources',
  description: 'A provisioning file for the legacy Grafana of this namespace. A change restarts that Grafana.',
  spec: object({
    name: z.string().optional().describe('Changes nothing: the file is named after the resource.'),
    datasources: z.array(datasource),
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
  spec: object({ name: z.string(), json: z.string() }).partial().prefault({}),
  status: { ...phaseFields, uid: z.string().optional(), id: int64.optional(), hash: z.string().optional() },
  columns: PHASE_COLUMNS,
})

export type LegacyNotificationChannel = ObjectOf<typeof LegacyNotificationChannel>
