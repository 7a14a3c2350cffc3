import { object, stringMap } from 'keelson'
import * as z from 'zod'

export const API_VERSION = 'grafana.integreatly.org/v1beta1'
export const CATEGORIES = ['all', 'grafana-operator']

export const labelSelector = object({
  matchLabels: stringMap.optional().describe('Labels that must have these values.'),
  matchExpressions: z
    .array(
      object({
        key: z.string().describe('The label.'),
        operator: z.enum(['In', 'NotIn', 'Exists', 'DoesNotExist']).describe('The test.'),
        values: z.array(z.string()).optional().describe('For In and NotIn.'),
      }),
    )
    .optional()
    .describe('Tests that must all hold.'),
})

/** One key of a Secret or a ConfigMap in the resource's own namespace. */
export const keySelector = object({
  name: z.string().default('').describe('An object in this namespace.'),
  key: z.string().describe('The key that contains the value.'),
  optional: z.boolean().optional().describe('Whether it may be absent.'),
})

export type KeySelector = z.infer<typeof keySelector>

export const valueSource = object({
  configMapKeyRef: keySelector.optional().describe('Takes it from a ConfigMap.'),
  secretKeyRef: keySelector.optional().describe('Takes it from a Secret.'),
})

export type ValueSource = z.infer<typeof valueSource>

export const uid = z
  .string()
  .max(40, 'must be at most 40 characters')
  .regex(/^[a-zA-Z0-9-_]+$/, 'may hold only letters, digits, dashes and underscores')

export const plugins = z
  .array(
    object({
      name: z.string().min(1).describe("The plugin's id."),
      version: z
        .string()
        .regex(
          /^(latest|\d+\.\d+\.\d+(-[0-9A-Za-z.-]+)?(\+[0-9A-Za-z.-]+)?)$/,
          'must be latest or a version such as 1.4.0',
        )
        .describe('An exact version, or latest.'),
    }),
  )
  .describe('Plugins to install in each selected instance. A change restarts it.')

export type Plugin = z.infer<typeof plugins>[number]
