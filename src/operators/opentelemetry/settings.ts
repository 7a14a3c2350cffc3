import { existsSync, readFileSync } from 'node:fs'
import * as z from 'zod'
import { companionSettings } from './companion-settings.ts'
import { injectionSettings } from './injection/settings.ts'

export const COLLECTOR_VERSION = '0.158.0'

const FIPS_SWITCH = '/proc/sys/crypto/fips_enabled'

const patterns = z.array(
  z.string().transform((pattern, context) => {
    try {
      return new RegExp(pattern)
    } catch {
      context.addIssue({ code: 'custom', message: `"${pattern}" is not a regular expression` })
      return z.NEVER
    }
  }),
)

const proxy = (variable: string): z.ZodOptional<z.ZodString> =>
  z
    .string()
    .optional()
    .meta({ description: `${variable} for every collector`, env: variable })

export const settingsSchema = z.object({
  collectorImage: z
    .string()
    .default(`ghcr.io/open-telemetry/opentelemetry-collector-releases/opentelemetry-collector:${COLLECTOR_VERSION}`)
    .meta({ description: 'image of a collector that names none', env: 'RELATED_IMAGE_COLLECTOR' }),
  ...companionSettings,
  labelsFilter: patterns
    .default([])
    .meta({ description: 'keep labels whose key matches from being passed on to children', env: 'LABELS_FILTER' }),
  annotationsFilter: patterns.default([]).meta({ description: 'the same for annotations', env: 'ANNOTATIONS_FILTER' }),
  fips: z
    .boolean()
    .default(() => existsSync(FIPS_SWITCH) && readFileSync(FIPS_SWITCH, 'utf8').trim() === '1')
    .meta({ description: 'enforce --fips-disabled-components; on by itself where the kernel is in FIPS mode' }),
  fipsDisabledComponents: z.string().default('').meta({
    description: 'components refused in FIPS mode, such as receiver.foo,exporter.bar',
    env: 'FIPS_DISABLED_COMPONENTS',
  }),
  collectorHttpsProxy: proxy('HTTPS_PROXY'),
  collectorHttpProxy: proxy('HTTP_PROXY'),
  collectorNoProxy: proxy('NO_PROXY'),
  ...injectionSettings,
})

export type Settings = z.output<typeof settingsSchema>
