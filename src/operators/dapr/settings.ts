import { existsSync } from 'node:fs'
import { resolve } from 'node:path'
import * as z from 'zod'
import { imageRegistry } from '../mirror.ts'
import { OFFICIAL_REPO } from './api/kinds.ts'
import { repoMistake } from './helm/source.ts'

export const DEFAULT_CHART_VERSION = '1.16.1'
/** That chart's `global.registry`. */
export const CHART_REGISTRY = 'ghcr.io/dapr'

export const settingsSchema = z.object({
  imageRegistry,
  daprNamespace: z.string().default('dapr-system').meta({
    description: 'the one namespace in which a DaprInstance counts',
    env: 'DAPR_KUBERNETES_OPERATOR_NAMESPACE',
  }),
  daprChart: z
    .string()
    .refine(existsSync, { error: ({ input }) => `${input}: no such file or folder` })
    .transform((path) => resolve(path))
    .optional()
    .meta({ description: `the default chart, as a folder or a .tgz (default: download ${DEFAULT_CHART_VERSION})` }),
  daprChartRepo: z
    .string()
    .refine((repo) => !repoMistake(repo), { error: ({ input }) => repoMistake(String(input)) })
    .default(OFFICIAL_REPO)
    .meta({ description: 'a mirror from which to download the default chart' }),
})

export type Settings = z.output<typeof settingsSchema>
