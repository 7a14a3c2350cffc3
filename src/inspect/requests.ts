/** Adds up the CPU, memory and disk that objects ask the cluster for. */
import type { IContainer, IPersistentVolumeClaimSpec, IPodSpec } from 'kubernetes-models/v1'
import { DaemonSet, PersistentVolumeClaim, StatefulSet } from '../kube/kinds.ts'
import { isKind, type KubeObject } from '../kube/objects.ts'
import { parseQuantity } from '../kube/quantity.ts'
import { isWorkload, podCounts } from '../kube/workloads.ts'

type Resource = 'cpu' | 'memory'

export interface Change {
  before?: KubeObject
  after?: KubeObject
}

/** Undefined if the changes ask for nothing. With `signed`, an amount that grows has a plus. */
export function describeRequests(changes: Change[], { signed = false } = {}): string | undefined {
  const total = (amountOf: (change: Change) => number): number =>
    changes.reduce((sum, change) => sum + amountOf(change), 0)
  const phrases = (onEachNode: boolean): string[] => {
    const of = (resource: Resource): number =>
      total(({ before, after }) => requested(after, resource, onEachNode) - requested(before, resource, onEachNode))
    const amounts: [number, string][] = [
      [Number(of('cpu').toFixed(3)), 'CPU'],
      inBinaryUnit(of('memory'), 'of memory'),
      inBinaryUnit(onEachNode ? 0 : total(addedDisk), 'of disk'),
    ]
    return amounts.flatMap(([amount, unit]) =>
      amount === 0 ? [] : `${signed && amount > 0 ? '+' : ''}${amount} ${unit}`,
    )
  }
  const [fixed, perNode] = [phrases(false).join(', '), phrases(true).join(', ')]
  return [fixed, perNode && `on each node ${perNode}`].filter(Boolean).join('; ') || undefined
}

function inBinaryUnit(bytes: number, what: string): [number, string] {
  const [unit, size] = Math.abs(bytes) < 2 ** 30 ? ['MiB', 2 ** 20] : ['GiB', 2 ** 30]
  return [Number((bytes / size).toFixed(2)), `${unit} ${what}`]
}

function requested(object: KubeObject | undefined, resource: Resource, onEachNode: boolean): number {
  if (!object || !isWorkload(object) || (object.kind === DaemonSet.kind) !== onEachNode) return 0
  return (onEachNode ? 1 : podCounts(object).desired) * ofPod(object.spec?.template.spec, resource)
}

/** As the scheduler counts: an init container runs alone unless it is a sidecar, and a limit stands for an absent request. */
function ofPod({ containers = [], initContainers = [] }: Partial<IPodSpec> = {}, resource: Resource): number {
  const of = ({ resources }: IContainer): number =>
    parseQuantity(resources?.requests?.[resource] ?? resources?.limits?.[resource] ?? 0) ?? 0
  const lasting = [...containers, ...initContainers.filter(({ restartPolicy }) => restartPolicy === 'Always')]
  return Math.max(
    lasting.reduce((sum, container) => sum + of(container), 0),
    ...initContainers.map(of),
  )
}

/** A StatefulSet's claims stay when its pods go, so only more pods count. A claim that grows is a change of its own. */
function addedDisk({ before, after }: Change): number {
  const sizeOf = (spec?: IPersistentVolumeClaimSpec): number =>
    parseQuantity(spec?.resources?.requests?.storage ?? 0) ?? 0
  const ofClaim = (object?: KubeObject): number =>
    object && isKind(PersistentVolumeClaim, object) ? sizeOf(object.spec) : 0
  if (!after || !isKind(StatefulSet, after)) return ofClaim(after) - ofClaim(before)
  const added = podCounts(after).desired - (before && isWorkload(before) ? podCounts(before).desired : 0)
  return Math.max(0, added) * (after.spec?.volumeClaimTemplates ?? []).reduce((sum, { spec }) => sum + sizeOf(spec), 0)
}
