import type { Result, StatedStatus } from 'keelson'
import { isObserved } from 'keelson/advanced'
import { isKind } from 'keelson/kube'
import { type DaprControlPlane, DaprInstance } from '../api/kinds.ts'
import { inUpstreamWords } from '../instance/status.ts'

export function controlPlaneStatus(result: Result): StatedStatus<DaprControlPlane> {
  const instance = result.children.find((child) => isKind(DaprInstance, child))
  const { chart, phase, conditions = [] } = instance?.status ?? {}
  if (result.failure || !instance || !isObserved(instance))
    return { chart, ...inUpstreamWords(result, { applied: 'The DaprInstance is up to date', ready: 'It is ready' }) }
  const repeated = conditions.filter(({ type }) => type === 'Ready' || type === 'Reconciled')
  return { chart, phase, conditions: Object.fromEntries(repeated.map((condition) => [condition.type, condition])) }
}
