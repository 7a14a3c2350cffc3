import { defineKind, object } from 'keelson'
import { IMMUTABLE, type Rule, ruled, staysSetOrUnset } from 'keelson/advanced'
import type { ObjectOf } from 'keelson/kube'
import * as z from 'zod'
import { plugins, uid } from './common.ts'
import { CONTENT_KIND, contentSpec, contentStatus, folderFields, time } from './content.ts'
import { sourceFields, variables } from './sources.ts'

/** On a dashboard that a Grafana has made from a ConfigMap: NAMESPACE/NAME/KEY. */
export const SOURCE_ANNOTATION = 'grafana.keelson.dev/config-map'

function atMostOneOf(...fields: string[]): Rule {
  const given = fields.map((field) => `(has(self.${field}) ? 1 : 0)`).join(' + ')
  return { rule: `${given} <= 1`, message: `only one of ${fields.join(', ')} may be set` }
}

const modelFields = {
  ...sourceFields,
  ...folderFields,
  uid: ruled(uid, IMMUTABLE).optional().describe("Default: the model's uid, else this resource's UID."),
  plugins: plugins.optional(),
}

const modelStatus = {
  ...contentStatus,
  uid: z.string().optional().describe('Its uid in Grafana.'),
  contentCache: z.string().meta({ format: 'byte' }).optional().describe('The download, gzipped.'),
  contentUrl: z.string().optional().describe('Where contentCache came from.'),
  contentTimestamp: time.optional().describe('When contentCache was downloaded.'),
}

export type ModelStatus = z.infer<z.ZodObject<typeof modelStatus>>

const publicSharing = object({
  enabled: z.boolean().default(true).describe('Whether the link works.'),
  annotationsEnabled: z.boolean().optional().describe('Shows annotations there.'),
  timeSelectionEnabled: z.boolean().optional().describe('Lets viewers choose the time range.'),
  accessToken: ruled(
    z
      .string()
      .regex(/^[\da-fA-F]{8}(-[\da-fA-F]{4}){3}-[\da-fA-F]{12}$/, 'must be a UUID')
      .max(36),
    IMMUTABLE,
  )
    .optional()
    .describe("The UUID in the public link. Default: this resource's UID."),
})

export const GrafanaDashboard = defineKind({
  ...CONTENT_KIND,
  kind: 'GrafanaDashboard',
  plural: 'grafanadashboards',
  description: 'A dashboard in each selected Grafana.',
  spec: contentSpec(
    {
      ...modelFields,
      folder: z.string().optional().describe('The title of a top-level folder, or General. Default: the namespace.'),
      variables: variables.optional(),
      publicSharing: ruled(publicSharing, staysSetOrUnset('accessToken'))
        .optional()
        .describe('Makes a link by which anyone can see the dashboard.'),
    },
    atMostOneOf('folder', 'folderUID', 'folderRef'),
    staysSetOrUnset('uid'),
  ),
  status: { ...modelStatus, publicSharingPath: z.string().optional().describe('The path of the public link.') },
})

export const GrafanaLibraryPanel = defineKind({
  ...CONTENT_KIND,
  kind: 'GrafanaLibraryPanel',
  plural: 'grafanalibrarypanels',
  description: 'A panel that dashboards can share, in each selected Grafana.',
  spec: contentSpec(modelFields, atMostOneOf('folderUID', 'folderRef'), staysSetOrUnset('uid')),
  status: modelStatus,
})

export const GrafanaFolder = defineKind({
  ...CONTENT_KIND,
  kind: 'GrafanaFolder',
  plural: 'grafanafolders',
  description: 'A folder in each selected Grafana.',
  spec: contentSpec(
    {
      title: z.string().optional().describe("Default: this resource's name."),
      uid: ruled(uid, IMMUTABLE)
        .optional()
        .describe("Without it, a folder of the same title is adopted, or one is made under this resource's UID."),
      parentFolderUID: folderFields.folderUID,
      parentFolderRef: folderFields.folderRef,
      permissions: z.string().optional().describe('JSON such as {"items": [{"role": "Viewer", "permission": 1}]}.'),
    },
    atMostOneOf('parentFolderUID', 'parentFolderRef'),
    staysSetOrUnset('uid'),
  ),
  status: contentStatus,
})

export type GrafanaDashboard = ObjectOf<typeof GrafanaDashboard>
export type GrafanaLibraryPanel = ObjectOf<typeof GrafanaLibraryPanel>
export type GrafanaFolder = ObjectOf<typeof GrafanaFolder>
