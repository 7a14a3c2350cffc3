import { defineOperator } from 'keelson'
import { inMirror } from '../mirror.ts'
import { controlPlaneController } from './control-plane/controller.ts'
import { cruiseControlController } from './cruise-control/controller.ts'
import { instanceController } from './instance/controller.ts'
import { CHART_REGISTRY, DEFAULT_CHART_VERSION, settingsSchema } from './settings.ts'

const PROGRAMS = ['daprd', 'injector', 'operator', 'placement', 'scheduler', 'sentry']

export const dapr = defineOperator({
  name: 'dapr',
  settings: settingsSchema,
  runsHelm: true,
  // Where the Dockerfile puts it.
  pod: { settings: { daprChart: '/opt/keelson/charts/dapr.tgz' } },
  replaces: () => ({ leases: ['9aa9f118.dapr.io'] }),
  oldProgram: { names: ['dapr-kubernetes-operator', 'dapr-control-plane'] },
  images: (settings) =>
    PROGRAMS.map((name) => `${inMirror(CHART_REGISTRY, settings)}/${name}:${DEFAULT_CHART_VERSION}`),
  controllers: (settings) => [instanceController(settings), controlPlaneController(settings), cruiseControlController],
})
