import { type Controller, defineController, optional } from 'keelson'
import { ControllerRevision } from 'keelson/kube'
import { Instrumentation } from '../api/instrumentation.ts'
import { converge, convergenceReads, injectedWorkloads, RESTARTS } from '../convergence/converge.ts'
import { podInjection } from '../injection/mutation.ts'
import { rulesOfReach } from '../injection/reach.ts'
import type { Settings } from '../settings.ts'
import { defaultSpec } from './defaults.ts'
import { blockedUpgrades, defaultImageRecords, withUpgradedImages } from './images.ts'
import { instrumentationInjector } from './instrument.ts'
import { validateInstrumentation } from './validation.ts'

/** An Instrumentation's only children are its revisions. It takes effect in the pod webhook, which also injects sidecars. */
export function instrumentationController(settings: Settings): Controller<Instrumentation> {
  const controller: Controller<Instrumentation> = defineController<Instrumentation>({
    for: Instrumentation,
    owns: [optional(ControllerRevision)],
    reads: convergenceReads(Instrumentation),

    defaults: ({ spec }) => defaultSpec(spec, settings),
    validate: (resource, findings) => validateInstrumentation(resource, settings, findings),
    migrate: (resource) => withUpgradedImages(resource, settings),
    render: (resource, context) =>
      converge(resource, resource.spec, instrumentationInjector(controller, settings), context),
    status: (resource) => ({
      injection: resource.status?.injection,
      upgradeBlockedVersions: blockedUpgrades(resource, settings),
    }),

    rbac: { actsForAuthor: rulesOfReach },
    patches: RESTARTS,
    dependents: injectedWorkloads,
  })
  return {
    ...controller,
    admission: {
      annotates: (resource) => defaultImageRecords(resource, settings),
      mutates: podInjection(controller, settings),
    },
  }
}
