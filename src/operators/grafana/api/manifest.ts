import { defineKind, freeform, object, stringMap } from 'keelson'
import { IMMUTABLE, ruled } from 'keelson/advanced'
import type { ObjectOf } from 'keelson/kube'
import * as z from 'zod'
import { valueSource } from './common.ts'
import { CONTENT_KIND, contentSpec, contentStatus } from './content.ts'

const metadata = object({
  name: ruled(z.string(), IMMUTABLE).describe('Its name in Grafana.'),
  namespace: ruled(z.string(), IMMUTABLE).optional().describe("Default: the instance's tenant namespace."),
  labels: stringMap.optional().describe('Its labels in Grafana.'),
  annotations: stringMap.optional().describe('Its annotations in Grafana.'),
})

const template = object({
  apiVersion: z.string().describe("A group and version of Grafana's API."),
  kind: ruled(z.string(), IMMUTABLE).describe('A kind in that group.'),
  metadata: ruled(metadata, {
    rule: 'has(self.__namespace__) == has(oldSelf.__namespace__)',
    message: 'namespace cannot be added or removed',
  }).describe('What the object is known by.'),
  spec: freeform.optional().describe('Its content.'),
})

const variable = object({
  name: z.string().describe("The variable's name."),
  valueFrom: valueSource
    .extend({
      grafanaRef: object({
        fieldPath: z.string().describe('The path of the field.'),
        apiVersion: z.string().optional().describe('Has no effect.'),
      })
        .optional()
        .describe('A field of the selected Grafana resource, such as status.adminUrl.'),
    })
    .describe('Where its value is.'),
})

export const GrafanaManifest = defineKind({
  ...CONTENT_KIND,
  columns: [{ name: 'Kind', type: 'string', jsonPath: '.spec.template.kind' }, ...CONTENT_KIND.columns],
  kind: 'GrafanaManifest',
  plural: 'grafanamanifests',
  description: "Any object of Grafana's own /apis, in each selected Grafana.",
  spec: contentSpec({
    template: template.describe('The object.'),
    patch: object({
      scripts: z.array(z.string()).describe('jq programs, each of which takes the object and gives it back changed.'),
      env: z.array(variable).optional().describe('What the scripts find in env and $ENV.'),
    })
      .optional()
      .describe('Changes the object before it is sent.'),
  }),
  status: contentStatus,
})

export type GrafanaManifest = ObjectOf<typeof GrafanaManifest>
