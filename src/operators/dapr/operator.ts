import { defineController, defineOperator } from 'keelson'
import { DaprCruiseControl } from './api/kinds.ts'
import { controlPlaneController } from './control-plane/controller.ts'
import { instanceController } from './instance/controller.ts'
import { settingsSchema } from './settings.ts'

/** The Go operator has the kind and no controller for it. */
const cruiseControlController = defineController({
  for: DaprCruiseControl,
  isUnmanaged: () => true,

  admission: { validates: false },
})

export const dapr = defineOperator({
  name: 'dapr',
  settings: settingsSchema,
  runsHelm: true,
  // Where the Dockerfile puts it.
  pod: { settings: { daprChart: '/opt/keelson/charts/dapr.tgz' } },
  replaces: () => ({ leases: ['9aa9f118.dapr.io'] }),
  controllers: (settings) => [instanceController(settings), controlPlaneController(settings), cruiseControlController],
})
