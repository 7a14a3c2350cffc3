import { defineOperator } from 'keelson'
import { controlPlaneController } from './control-plane/controller.ts'
import { cruiseControlController } from './cruise-control/controller.ts'
import { instanceController } from './instance/controller.ts'
import { settingsSchema } from './settings.ts'

export const dapr = defineOperator({
  name: 'dapr',
  settings: settingsSchema,
  runsHelm: true,
  // Where the Dockerfile puts it.
  pod: { settings: { daprChart: '/opt/keelson/charts/dapr.tgz' } },
  replaces: () => ({ leases: ['9aa9f118.dapr.io'] }),
  controllers: (settings) => [instanceController(settings), controlPlaneController(settings), cruiseControlController],
})
