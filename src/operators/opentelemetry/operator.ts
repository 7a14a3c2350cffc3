import { defineOperator } from 'keelson'
import { imageSettings, withMirroredDefaults } from '../mirror.ts'
import { allocatorController } from './allocator/controller.ts'
import { bridgeController } from './bridge/controller.ts'
import { collectorController } from './collector/controller.ts'
import { collectorImages } from './collector/image.ts'
import { instrumentationController } from './instrumentation/controller.ts'
import { OLD_PROGRAM } from './old-program.ts'
import { settingsSchema } from './settings.ts'

export const openTelemetry = defineOperator({
  name: 'opentelemetry',
  settings: settingsSchema,
  replaces: () => ({
    leases: ['9f7554c3.opentelemetry.io'],
    webhookConfigurations: [
      'mutating-webhook-configuration',
      'validating-webhook-configuration',
      'mutation',
      'validation',
    ].map((name) => `opentelemetry-operator-${name}`),
  }),
  oldProgram: OLD_PROGRAM,
  images(given) {
    const { collectorImage: _, ...others } = withMirroredDefaults(settingsSchema, given)
    return [...collectorImages(given), ...imageSettings(others).map(([, image]) => image)]
  },
  controllers(given) {
    // A collector's image is chosen among the public ones, and moved afterwards.
    const settings = { ...withMirroredDefaults(settingsSchema, given), collectorImage: given.collectorImage }
    return [
      collectorController(settings),
      allocatorController(settings),
      bridgeController(settings),
      instrumentationController(settings),
    ]
  },
})
