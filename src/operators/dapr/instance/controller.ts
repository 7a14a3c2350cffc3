import { type Controller, defineController } from 'keelson'
import { viewed } from 'keelson/advanced'
import type { KubeObject } from 'keelson/kube'
import { APIService, Secret, WORKLOAD_KINDS } from 'keelson/kube'
import { DaprInstance } from '../api/kinds.ts'
import type { Settings } from '../settings.ts'
import { instanceChildren, releaseLabels, STATEFUL_KINDS } from './children.ts'
import { EXPIRY_GAUGE, reportExpiry } from './expiry.ts'
import { instanceStatus, NO_WORKLOADS } from './status.ts'
import { validateInstance } from './validation.ts'

export function instanceController(settings: Settings): Controller<DaprInstance> {
  return defineController({
    for: DaprInstance,
    owns: STATEFUL_KINDS,
    reads: [Secret, viewed(APIService, () => undefined)],

    validate: (instance, findings) => validateInstance(instance, settings, findings),
    render: (instance, context) => instanceChildren(instance, settings, context),
    sync(_, context) {
      const { existing, report } = context
      reportExpiry(context)
      if (WORKLOAD_KINDS.every((kind) => existing<KubeObject>(kind).length === 0))
        report({ severity: 'stalled', reason: NO_WORKLOADS, message: 'the chart has no workloads' })
    },
    status: instanceStatus,

    finalizer: 'instance.operator.dapr.io/finalizer',
    ownsAnyKind: true,
    admission: { validates: false },
    gauges: [EXPIRY_GAUGE],
    takeover: { adopts: releaseLabels },
  })
}
