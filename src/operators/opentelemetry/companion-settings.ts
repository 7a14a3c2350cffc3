import * as z from 'zod'

/** The allocator and the bridge are released together. */
export const COMPANION_VERSION = '0.158.0'

const IMAGES = 'ghcr.io/open-telemetry/opentelemetry-operator'

/** The settings of the programs that run beside collectors. */
export const companionSettings = {
  targetAllocatorImage: z
    .string()
    .default(`${IMAGES}/target-allocator:${COMPANION_VERSION}`)
    .meta({ description: 'image of a target allocator that names none', env: 'RELATED_IMAGE_TARGET_ALLOCATOR' }),
  targetAllocatorFallback: z
    .boolean()
    .default(false)
    .meta({ description: 'share by consistent hashing the targets that per-node cannot place' }),
  operatorOpampBridgeImage: z
    .string()
    .default(`${IMAGES}/operator-opamp-bridge:${COMPANION_VERSION}`)
    .meta({ description: 'image of an OpAMP bridge that names none', env: 'RELATED_IMAGE_OPERATOR_OPAMP_BRIDGE' }),
}
