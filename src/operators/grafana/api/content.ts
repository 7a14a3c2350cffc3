import { duration, object, type PrinterColumn, READY_COLUMNS } from 'keelson'
import { IMMUTABLE, type Rule, ruled } from 'keelson/advanced'
import * as z from 'zod'
import { API_VERSION, CATEGORIES, labelSelector, valueSource } from './common.ts'

export const syncFields = {
  resyncPeriod: duration
    .optional()
    .describe("How often Grafana's copy is compared with this. Zero is never. Default: the operator's, 10m."),
  suspend: z.boolean().optional().describe("Leaves Grafana's copy as it is, until this resource is deleted."),
}

const contentFields = {
  instanceSelector: ruled(labelSelector, IMMUTABLE).describe('The Grafanas that get this. Empty selects all.'),
  allowCrossNamespaceImport: z.boolean().default(false).describe('Selects Grafanas in other namespaces too.'),
  shareSecretsWith: z
    .array(z.string())
    .optional()
    .describe('Namespaces whose Grafanas get its values from Secrets, whoever wrote those Grafanas.'),
  ...syncFields,
}

export type ContentSpec = z.infer<z.ZodObject<typeof contentFields>>

const STAYS_CROSS_NAMESPACE: Rule = {
  rule: 'self.allowCrossNamespaceImport || !oldSelf.allowCrossNamespaceImport',
  message: 'allowCrossNamespaceImport cannot be switched off: delete the resource and create it again',
}

/** The spec of a kind that selects its instances by label. */
export function contentSpec<Shape extends z.ZodRawShape>(
  shape: Shape,
  ...rules: Rule[]
): z.ZodObject<z.core.util.Writeable<typeof contentFields & Shape>, z.core.$strict> {
  return ruled(object({ ...contentFields, ...shape }), STAYS_CROSS_NAMESPACE, ...rules)
}

export const time = z.string().meta({ format: 'date-time' })

export const contentStatus = {
  lastResync: time.optional().describe('When a sync last followed a change of this resource or changed an instance.'),
  hash: z.string().optional().describe('A hash of what every selected instance is known to have.'),
  inheritedInstances: z
    .array(z.string())
    .optional()
    .describe("The UIDs of other namespaces' Grafanas that had it before authors were checked, and go on getting it."),
  NoMatchingInstances: z.boolean().optional().describe('True while no instance has it.'),
}

export type ContentStatus = z.infer<z.ZodObject<typeof contentStatus>>

const COLUMNS: PrinterColumn[] = [
  ...READY_COLUMNS.slice(0, -1),
  { name: 'Last resync', type: 'date', jsonPath: '.status.lastResync' },
  ...READY_COLUMNS.slice(-1),
]

export const CONTENT_KIND = { apiVersion: API_VERSION, categories: CATEGORIES, columns: COLUMNS }

export const folderFields = {
  folderUID: z.string().optional().describe("The folder's uid in Grafana."),
  folderRef: z.string().optional().describe('The name of a GrafanaFolder in this namespace.'),
}

export const valuesFrom = z
  .array(
    object({
      targetPath: z.string().describe('Such as secureJsonData.password, or jsonData.list[0].name.'),
      valueFrom: ruled(valueSource, {
        rule: 'has(self.configMapKeyRef) != has(self.secretKeyRef)',
        message: 'needs exactly one of secretKeyRef and configMapKeyRef',
      }).describe('Where the value is.'),
    }),
  )
  .max(99)
  .describe('Values to take from Secrets and ConfigMaps in this namespace.')

export type ValuesFrom = z.infer<typeof valuesFrom>

export const editable = ruled(z.boolean(), IMMUTABLE).describe(
  "Whether Grafana's UI may edit it until the next resync.",
)
