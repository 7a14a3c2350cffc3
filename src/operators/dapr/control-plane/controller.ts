import { type Controller, defineController } from 'keelson'
import { isObserved } from 'keelson/advanced'
import { isKind, make } from 'keelson/kube'
import { DaprControlPlane, DaprInstance, INSTANCE_NAME } from '../api/kinds.ts'
import { failed, reconciled } from '../instance/status.ts'
import { validateRelease } from '../instance/validation.ts'
import type { Settings } from '../settings.ts'

/** The deprecated kind only makes a DaprInstance, and repeats what that one says. */
export function controlPlaneController({ daprNamespace: namespace }: Settings): Controller {
  return defineController({
    for: DaprControlPlane,
    owns: [DaprInstance],
    validate: (resource, context) => validateRelease(resource, { name: 'dapr-control-plane', namespace }, context),
    render: ({ spec }) => [make(DaprInstance, { name: INSTANCE_NAME }, { spec: { values: spec.values } })],

    status(_, { children, error }) {
      const instance = children.find((child) => isKind(DaprInstance, child))
      const { chart, phase, conditions = [] } = instance?.status ?? {}
      if (error) return { chart, ...failed(error) }
      if (!instance || !isObserved(instance))
        return {
          chart,
          ...reconciled('The DaprInstance is up to date', false, `waiting for DaprInstance ${INSTANCE_NAME}`),
        }
      return { chart, phase, conditions }
    },

    admission: { validates: false },
    takeover: { finalizer: 'controlplane.operator.dapr.io/finalizer' },
  })
}
