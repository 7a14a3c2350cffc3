import { defineOperator } from 'keelson'
import { imageSettings, withMirroredDefaults } from '../mirror.ts'
import { AlertingRule, RecordingRule } from './api/rules.ts'
import { rulerConfigController } from './ruler-config/controller.ts'
import { rulesController } from './rules/controller.ts'
import { settingsSchema } from './settings.ts'
import { stackController } from './stack/controller.ts'

export const loki = defineOperator({
  name: 'loki',
  settings: settingsSchema,
  pod: { configFile: { setting: 'config', description: "Loki's feature gates" } },
  notices: ({ config }) => config.unused.map((field) => `Keelson does not act on ${field} in the file of --config`),
  replaces: () => ({
    // The second is that of releases before August 2024.
    leases: ['loki-operator.grafana.com', 'e3716011.grafana.com'],
    webhookConfigurations: ['loki-operator-validating-webhook-configuration'],
  }),
  oldProgram: { names: ['loki-operator'] },
  images: (settings) => imageSettings(withMirroredDefaults(settingsSchema, settings)).map(([, image]) => image),
  controllers: (settings) => [
    stackController(withMirroredDefaults(settingsSchema, settings)),
    rulesController(AlertingRule, settings),
    rulesController(RecordingRule, settings),
    rulerConfigController(settings),
  ],
})
