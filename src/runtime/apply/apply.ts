import { programOf } from '../../kube/connection.ts'
import { type ApiError, hasCode, ignoring } from '../../kube/errors.ts'
import { StatefulSet } from '../../kube/kinds.ts'
import { isKind, type KubeObject, keyOf } from '../../kube/objects.ts'
import { isWorkload } from '../../kube/workloads.ts'
import type { Child } from '../render/plan.ts'
import { assertAsRead } from '../render/readings.ts'
import { welcomeOrphans } from '../statefulsets/orphans.ts'
import { replaceStatefulSet } from '../statefulsets/replace.ts'
import { takeOverConflicts } from './conflicts.ts'
import { type ApplyContext, create, write } from './context.ts'
import { NameTaken } from './failures.ts'
import { isAutoscaled, ownsEveryField } from './field-ownership.ts'
import { isRefusedAsImmutable, withRenderRecord, yieldingTo } from './immutable.ts'
import { hashOf, isManaged, otherOwnerOf, withOwner } from './metadata.ts'
import { confirmOwner, hasPast, readyForOwner } from './owner.ts'

export type Applied = 'Unchanged' | 'Created' | 'Configured' | 'Restored' | 'Replaced'

/** Each round can clear one conflict or what one refusal names, and the server may have a second refusal behind it. */
const MAX_REPAIRS = 5

/** Makes one child as rendered: with no request if it is right already, and usually with one if it is not. */
export async function applyChild(child: Child, context: ApplyContext): Promise<Applied> {
  const { client, kind, store, owner, signal } = context
  const { object, takeOver } = child
  if (takeOver) return update(await takeOver(), child, context)
  const cached = store.get(keyOf(object.metadata))
  if (cached) return update(ours(cached, owner), child, context)
  if (hasPast(owner)) await confirmOwner(context)
  const owned = withOwner(object, owner, programOf(client))
  const desired = isKind(StatefulSet, owned) && hasPast(owner) ? await welcomeOrphans(owned, context) : owned
  if (await create(desired, context).catch(ignoring(409, 422))) return 'Created'
  // The cache contains only children of ours, so its miss proved nothing.
  const live = await client.get(kind, desired.metadata, { signal })
  return live ? update(ours(live, owner), child, context) : create(desired, context)
}

/** Throws if the child would be refused, for its content or its name. It changes nothing, and asks nothing about a known render. */
export async function tryChild({ object, takeOver }: Child, context: ApplyContext): Promise<void> {
  const { client, kind, store, owner, signal } = context
  const desired = withOwner(object, owner, programOf(client))
  const cached = store.get(keyOf(desired.metadata))
  if (cached && hashOf(cached) === hashOf(desired)) return
  const live = takeOver ? undefined : (cached ?? (await client.get(kind, desired.metadata, { signal })))
  if (live) ours(live, owner)
  // What only the live object stands in the way of, such as an immutable field, is for `applyChild` to mend.
  const tried = await client.apply(kind, desired, { dryRun: true, signal }).catch(ignoring(422))
  if (!tried) await assertValidAlone(desired, context)
}

/** Throws unless we have applied the object before, for this resource. */
function ours(live: KubeObject, owner: KubeObject): KubeObject {
  const otherOwner = otherOwnerOf(live, owner)
  if (otherOwner || !isManaged(live)) throw new NameTaken(live, otherOwner)
  return live
}

async function update(live: KubeObject, child: Child, context: ApplyContext): Promise<Applied> {
  const { object, fit } = child
  if (live.metadata.deletionTimestamp) throw new Error('it is being deleted, and will be made again once it is gone')
  const whole = withOwner(fit ? await fit(object, live) : object, context.owner, programOf(context.client))
  const desired = isWorkload(whole) && isAutoscaled(live) ? withoutReplicas(whole) : whole
  const sameRender = hashOf(live) === hashOf(desired)
  if (sameRender && ownsEveryField(live, desired)) return 'Unchanged'

  // A preview loses nothing, and has no second try.
  const readings = context.isPreview ? [] : child.readings
  const applied = await writeOver(live, { desired, whole, readings }, context)
  return applied === 'Configured' && sameRender ? 'Restored' : applied
}

interface Update extends Pick<Child, 'readings'> {
  desired: KubeObject
  /** What to create if the live object has to be replaced. */
  whole: KubeObject
}

async function writeOver(
  known: KubeObject,
  { desired, whole, readings }: Update,
  context: ApplyContext,
): Promise<Applied> {
  let [live, sent] = [known, withRenderRecord(desired)]
  for (let repairs = 0; ; repairs++) {
    assertAsRead(readings, live)
    live = await readyForOwner(live, desired, context)
    const { uid, resourceVersion } = live.metadata
    try {
      // The UID keeps the apply from reviving a child that was deleted in the meantime, and the version from claiming an orphan.
      const written = await write(sent, { uid, resourceVersion }, context)
      return written.metadata.resourceVersion === resourceVersion ? 'Unchanged' : 'Configured'
    } catch (error) {
      if (!hasCode(error, 409, 422) || repairs === MAX_REPAIRS) throw error
      if (error.code === 409) {
        live = await reread(live, error, context)
        continue
      }
      await assertValidAlone(desired, context)
      if (isRefusedAsImmutable(live, error)) {
        const yielding = yieldingTo(live, withRenderRecord(desired))
        if (!yielding) return replace(live, desired, whole, context)
        sent = yielding
      } else {
        live = await clearConflicts(desired, error, context)
      }
    }
  }
}

/** From the server, since a busy child's cache may never be quite up to date. Throws the conflict if the child is gone. */
async function reread(
  live: KubeObject,
  conflict: ApiError,
  { client, kind, signal }: ApplyContext,
): Promise<KubeObject> {
  const current = await client.get(kind, live.metadata, { signal })
  if (!current || current.metadata.uid !== live.metadata.uid) throw conflict
  return current
}

function withoutReplicas<T extends KubeObject & { spec?: object }>(workload: T): T {
  return { ...workload, spec: { ...workload.spec, replicas: undefined } }
}

/**
 * Throws if the refusal is the fault of what we rendered, in which case the live object must not suffer for it. The
 * server validates a create before it finds that the name is taken.
 */
async function assertValidAlone(desired: KubeObject, { client, kind, signal }: ApplyContext): Promise<void> {
  await client.create(kind, desired, { dryRun: true, signal }).catch((error: unknown) => {
    // A full quota counts the live object too, and so says nothing about its successor.
    if (!hasCode(error, 409) && !(hasCode(error, 403) && error.message.includes('exceeded quota'))) throw error
  })
}

async function replace(
  live: KubeObject,
  desired: KubeObject,
  whole: KubeObject,
  context: ApplyContext,
): Promise<'Replaced'> {
  if (isKind(StatefulSet, live) && isKind(StatefulSet, desired)) {
    await replaceStatefulSet(live, desired, context)
  } else {
    await context.client.delete(context.kind, live, { signal: context.signal })
    context.store.recordDelete(live)
    await create(whole, context)
  }
  return 'Replaced'
}

async function clearConflicts(
  desired: KubeObject,
  refusal: ApiError,
  { client, kind, signal }: ApplyContext,
): Promise<KubeObject> {
  // The cache trims managedFields, and the patch has to state them whole.
  const live = await client.get(kind, desired.metadata, { signal })
  const managedFields = live && takeOverConflicts(live, desired, refusal)
  if (!live || !managedFields) throw refusal
  return client.patch(
    kind,
    live.metadata,
    { metadata: { resourceVersion: live.metadata.resourceVersion, managedFields } },
    { signal },
  )
}
