import { type Controller, defineController } from 'keelson'
import { viewed } from 'keelson/advanced'
import { APIService, Secret } from 'keelson/kube'
import { DaprInstance } from '../api/kinds.ts'
import type { Settings } from '../settings.ts'
import { instanceChildren, releaseLabels, STATEFUL_KINDS } from './children.ts'
import { instanceStatus } from './status.ts'
import { validateInstance } from './validation.ts'

export function instanceController(settings: Settings): Controller<DaprInstance> {
  return defineController({
    for: DaprInstance,
    owns: STATEFUL_KINDS,
    reads: [Secret, viewed(APIService, () => undefined)],

    validate: (instance, findings) => validateInstance(instance, settings, findings),
    render: (instance, context) => instanceChildren(instance, settings, context),
    status: instanceStatus,

    finalizer: 'instance.operator.dapr.io/finalizer',
    ownsAnyKind: true,
    // Values are free-form, so often only the API server can tell that one is bad.
    triesFirst: true,
    admission: { validates: false },
    takeover: { adopts: releaseLabels },
  })
}
