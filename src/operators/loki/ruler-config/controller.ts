/** A RulerConfig has no children. Its controller checks it, and says whether a stack has picked it up. */

import { type Controller, cached, defineController } from 'keelson'
import { LokiStack } from '../api/lokistack.ts'
import { RulerConfig } from '../api/ruler-config.ts'
import type { Settings } from '../settings.ts'
import { rulerConfigStatus } from './status.ts'
import { validateRulerConfig } from './validation.ts'

export function rulerConfigController({ config: { gates } }: Settings): Controller<RulerConfig> {
  return defineController({
    for: RulerConfig,
    reads: [cached(LokiStack)],

    validate: validateRulerConfig,
    status: (config, { error }, context) => (error ? {} : rulerConfigStatus(config, context)),

    admission: { validates: gates.rulerConfigWebhook },
  })
}
