import { object, stringMap } from 'keelson'
import * as z from 'zod'

export const API_VERSION = 'grafana.integreatly.org/v1beta1'
export const CATEGORIES = ['all', 'grafana-operator']

export const labelSelector = object({
  matchLabels: stringMap.optional(),
  matchExpressions: z
    .array(
      object({
        key: z.string(),
        operator: z.enum(['In', 'NotIn', 'Exists', 'DoesNotExist']),
        values: z.array(z.string()).optional(),
      }),
    )
    .optional(),
})

/** One key of a Secret or a ConfigMap in the resource's own namespace. */
export const keySelector = object({
  name: z.string().default(''),
  key: z.string(),
  optional: z.boolean().optional(),
})

export type KeySelector = z.infer<typeof keySelector>

export const valueSource = object({ configMapKeyRef: keySelector.optional(), secretKeyRef: keySelector.optional() })

export type ValueSource = z.infer<typeof valueSource>

export const uid = z
  .string()
  .max(40, 'must be at most 40 characters')
  .regex(/^[a-zA-Z0-9-_]+$/, 'may hold only letters, digits, dashes and underscores')

export const plugins = z
  .array(
    object({
      name: z.string().min(1),
      version: z
        .string()
        .regex(
          /^(latest|\d+\.\d+\.\d+(-[0-9A-Za-z.-]+)?(\+[0-9A-Za-z.-]+)?)$/,
          'must be latest or a version such as 1.4.0',
        ),
    }),
  )
  .describe('Plugins to install in each selected instance. A change restarts it.')

export type Plugin = z.infer<typeof plugins>[number]
