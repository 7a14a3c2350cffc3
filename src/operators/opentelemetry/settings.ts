import { existsSync, readFileSync } from 'node:fs'
import * as z from 'zod'
import { imageRegistry } from '../mirror.ts'
import { injectionSettings } from './injection/settings.ts'

export const COLLECTOR_VERSION = '0.158.0'
/** The allocator and the bridge are released together. */
export const COMPANION_VERSION = '0.158.0'

export const DEFAULT_COLLECTOR_IMAGE = `ghcr.io/open-telemetry/opentelemetry-collector-releases/opentelemetry-collector:${COLLECTOR_VERSION}`

const COMPANIONS = 'ghcr.io/open-telemetry/opentelemetry-operator'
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
  imageRegistry,
  collectorImage: z
    .string()
    .default(DEFAULT_COLLECTOR_IMAGE)
    .meta({ description: 'image of a collector that names none', env: 'RELATED_IMAGE_COLLECTOR' }),
  targetAllocatorImage: z
    .string()
    .default(`${COMPANIONS}/target-allocator:${COMPANION_VERSION}`)
    .meta({ description: 'image of a target allocator that names none', env: 'RELATED_IMAGE_TARGET_ALLOCATOR' }),
  targetAllocatorFallback: z
    .boolean()
    .default(false)
    .meta({ description: 'share by consistent hashing the targets that per-node cannot place' }),
  operatorOpampBridgeImage: z
    .string()
    .default(`${COMPANIONS}/operator-opamp-bridge:${COMPANION_VERSION}`)
    .meta({ description: 'image of an OpAMP bridge that names none', env: 'RELATED_IMAGE_OPERATOR_OPAMP_BRIDGE' }),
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
