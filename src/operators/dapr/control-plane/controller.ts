import { type Controller, defineController } from 'keelson'
import { make } from 'keelson/kube'
import { DaprControlPlane, DaprInstance, INSTANCE_NAME } from '../api/kinds.ts'
import { checkRelease } from '../instance/validation.ts'
import type { Settings } from '../settings.ts'
import { controlPlaneStatus } from './status.ts'

/** The deprecated kind only makes a DaprInstance, and repeats what that one says. */
export function controlPlaneController({ daprNamespace: namespace }: Settings): Controller<DaprControlPlane> {
  return defineController({
    for: DaprControlPlane,
    owns: [DaprInstance],

    validate: (resource, findings) => checkRelease(resource, { name: 'dapr-control-plane', namespace }, findings),
    render: ({ spec }) => [make(DaprInstance, { name: INSTANCE_NAME }, { spec: { values: spec.values } })],
    status: (_, result) => controlPlaneStatus(result),

    admission: { validates: false },
    takeover: { finalizer: 'controlplane.operator.dapr.io/finalizer' },
  })
}
