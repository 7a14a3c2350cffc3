import { defineOperator } from '../../runtime/operator.ts'
import { collectorController } from './collector/controller.ts'
import { settingsSchema } from './settings.ts'

export const openTelemetry = defineOperator({
  name: 'opentelemetry',
  settings: settingsSchema,
  controllers: (settings) => [collectorController(settings)],
})
