import { type Controller, defineController } from 'keelson'
import { Instrumentation } from '../api/instrumentation.ts'
import { podInjection } from '../injection/mutation.ts'
import type { Settings } from '../settings.ts'
import { defaultSpec } from './defaults.ts'
import { blockedUpgrades, defaultImageRecords, withUpgradedImages } from './images.ts'
import { validateInstrumentation } from './validation.ts'

/** An Instrumentation has no children. It takes effect in the pod webhook, which also injects sidecars. */
export function instrumentationController(settings: Settings): Controller<Instrumentation> {
  const controller = defineController({
    for: Instrumentation,

    defaults: ({ spec }) => defaultSpec(spec, settings),
    validate: (resource, findings) => validateInstrumentation(resource, settings, findings),
    migrate: (resource) => withUpgradedImages(resource, settings),
    status: (resource) => ({ upgradeBlockedVersions: blockedUpgrades(resource, settings) }),
  })
  return {
    ...controller,
    admission: {
      annotates: (resource) => defaultImageRecords(resource, settings),
      mutates: podInjection(controller, settings),
    },
  }
}
