import type { Outcome, StatedStatus } from 'keelson'
import { isObserved } from 'keelson/advanced'
import { isKind } from 'keelson/kube'
import { type DaprControlPlane, DaprInstance, INSTANCE_NAME } from '../api/kinds.ts'
import { failed, reconciled } from '../instance/status.ts'

export function controlPlaneStatus({ children, error }: Outcome): StatedStatus<DaprControlPlane> {
  const instance = children.find((child) => isKind(DaprInstance, child))
  const { chart, phase, conditions = [] } = instance?.status ?? {}
  if (error) return { chart, ...failed(error) }
  if (!instance || !isObserved(instance))
    return {
      chart,
      ...reconciled('The DaprInstance is up to date', false, `waiting for DaprInstance ${INSTANCE_NAME}`),
    }
  return { chart, phase, conditions }
}
