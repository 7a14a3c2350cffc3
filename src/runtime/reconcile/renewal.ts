/** The step of a failed reconcile that keeps certificates from expiring under the pods which still run. */
import { dig } from '../../kube/json.ts'
import { Secret } from '../../kube/kinds.ts'
import { describe, isKind, type KubeObject } from '../../kube/objects.ts'
import { decodeData } from '../../kube/secrets.ts'
import { configsOf, isWorkload } from '../../kube/workloads.ts'
import { timestamp } from '../api/conditions.ts'
import type { Resource } from '../api/kind.ts'
import type { Children } from '../apply/children.ts'
import { containsValues } from '../apply/field-ownership.ts'
import { annotated, isManaged, otherOwnerOf, withoutRuntimeKeys } from '../apply/metadata.ts'
import { parseBundle } from '../certificates/pem.ts'
import { declared } from '../controller/watched-kinds.ts'
import type { Child } from '../render/plan.ts'
import { renderResource } from '../render/render.ts'
import type { World } from '../render/world.ts'
import type { ReconcileOptions } from './services.ts'

/** On what `renew` has changed. The next apply of `render` removes it, and restarts whatever the controller sees fit. */
const RESTART_BY = 'keelson.dev/restart-by'
const RESTARTED_AT = 'kubectl.kubernetes.io/restartedAt'

/** Applies what the controller's `renew` returns, where its data has changed. Nothing is pruned. */
export async function renewChildren(
  stored: Resource,
  children: Children,
  world: World,
  options: ReconcileOptions,
): Promise<void> {
  const { controller, wakeAt } = options
  if (!controller.renew) return
  const resource = { ...stored, metadata: withoutRuntimeKeys(stored.metadata) }
  const plan = await renderResource({ ...controller, render: controller.renew }, resource, world, [])
  if (plan.wakeAt) wakeAt(plan.wakeAt)
  const changes = await Promise.all(plan.children.map((child) => changeOf(child, stored, world)))
  await children.apply(changes.filter((child) => child !== undefined))
  await restartReaders(children.live(), world.now, options)
}

async function changeOf(child: Child, owner: Resource, world: World): Promise<Child | undefined> {
  const live = await world.current(child.kind, child.object.metadata)
  if (!live) return child
  if (otherOwnerOf(live, owner) || containsValues(dig(live, 'data'), dig(child.object, 'data'))) return undefined
  const object = annotated(child.object, RESTART_BY, timestamp(restartTime(live, child.object, world.now)))
  // A resource that has been refused ever since a takeover still has the previous operator's objects.
  return { ...child, object, takeOver: isManaged(live) ? undefined : async () => live }
}

/**
 * Many programs read a certificate only at their start. But while the spec is refused, a pod may lack what it needs to
 * start again. So it runs on until the old certificate is nearly over. A new CA has to be trusted at once.
 */
function restartTime(live: KubeObject, renewed: KubeObject, now: Date): Date {
  const [before, after] = [live, renewed].map((one) => (isKind(Secret, one) ? decodeData(one.data) : {}))
  const [certificate] = before?.['ca.crt'] === after?.['ca.crt'] ? parseBundle(before?.['tls.crt']) : []
  const left = certificate ? Math.max(0, Date.parse(certificate.validTo) - now.getTime()) : 0
  const earlier = restartByOf(live)
  return new Date(Math.min(now.getTime() + left * 0.9, earlier > now.getTime() ? earlier : Number.POSITIVE_INFINITY))
}

function restartByOf({ metadata }: KubeObject): number {
  return Date.parse(metadata.annotations?.[RESTART_BY] ?? '')
}

/** As `kubectl rollout restart` does it, so each workload rolls in its own way. */
async function restartReaders(children: KubeObject[], now: Date, options: ReconcileOptions): Promise<void> {
  const { controller, client, log, signal, wakeAt } = options
  const deadlines = new Map(children.map((child) => [describe(child), restartByOf(child)]))
  for (const workload of children.filter(isWorkload)) {
    const { metadata, spec } = workload.spec?.template ?? {}
    const restarted = Date.parse(metadata?.annotations?.[RESTARTED_AT] ?? '') || 0
    const times = configsOf(spec).map(({ kind, name }) => deadlines.get(`${kind} ${name}`) ?? 0)
    const due = Math.min(...times.filter((time) => time > restarted))
    if (due === Number.POSITIVE_INFINITY) continue
    if (due > now.getTime()) {
      wakeAt(new Date(due))
      continue
    }
    const template = { metadata: { annotations: { [RESTARTED_AT]: timestamp(now) } } }
    const patch = { metadata: { resourceVersion: workload.metadata.resourceVersion }, spec: { template } }
    await client.patch(declared(controller.owns, workload, 'owns'), workload.metadata, patch, { signal })
    log.info({ child: describe(workload) }, 'restarted a workload for its renewed certificates')
  }
}
