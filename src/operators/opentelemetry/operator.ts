import { defineOperator } from 'keelson'
import { allocatorController } from './allocator/controller.ts'
import { bridgeController } from './bridge/controller.ts'
import { collectorController } from './collector/controller.ts'
import { instrumentationController } from './instrumentation/controller.ts'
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
  controllers: (settings) => [
    collectorController(settings),
    allocatorController(settings),
    bridgeController(settings),
    instrumentationController(settings),
  ],
})
