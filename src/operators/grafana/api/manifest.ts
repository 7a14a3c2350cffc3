import { defineKind, freeform, object, stringMap } from 'keelson'
import { IMMUTABLE, ruled } from 'keelson/advanced'
import type { ObjectOf } from 'keelson/kube'
import * as z from 'zod'
import { valueSource } from './common.ts'
import { CONTENT_KIND, contentSpec, contentStatus } from './content.ts'

const metadata = object({
  name: ruled(z.string(), IMMUTABLE),
  namespace: ruled(z.string(), IMMUTABLE).optional().describe("Default: the instance's tenant namespace."),
  labels: stringMap.optional(),
  annotations: stringMap.optional(),
})

const template = object({
  apiVersion: z.string(),
  kind: ruled(z.string(), IMMUTABLE),
  metadata: ruled(metadata, {
    rule: 'has(self.__namespace__) == has(oldSelf.__namespace__)',
    message: 'namespace cannot be added or removed',
  }),
  spec: freeform.optional(),
})

const variable = object({
  name: z.string(),
  valueFrom: valueSource.extend({
    grafanaRef: object({ fieldPath: z.string(), apiVersion: z.string().optional() })
      .optional()
      .describe('A field of the selected Grafana resource, such as status.adminUrl.'),
  }),
})

export const GrafanaManifest = defineKind({
  ...CONTENT_KIND,
  columns: [{ name: 'Kind', type: 'string', jsonPath: '.spec.template.kind' }, ...CONTENT_KIND.columns],
  kind: 'GrafanaManifest',
  plural: 'grafanamanifests',
  description: "Any object of Grafana's own /apis, in each selected Grafana.",
  spec: contentSpec({
    template,
    patch: object({
      scripts: z.array(z.string()).describe('jq programs, each of which takes the object and gives it back changed.'),
      env: z.array(variable).optional().describe('What the scripts find in env and $ENV.'),
    }).optional(),
  }),
  status: contentStatus,
})

export type GrafanaManifest = ObjectOf<typeof GrafanaManifest>
