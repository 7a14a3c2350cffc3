import { programOf } from '../../kube/connection.ts'
import { type ApiError, hasCode, ignoring } from '../../kube/errors.ts'
import { dig } from '../../kube/json.ts'
import { StatefulSet } from '../../kube/kinds.ts'
import { isKind, type KubeObject, keyOf } from '../../kube/objects.ts'
import { isWorkload } from '../../kube/workloads.ts'
import type { Child } from '../render/plan.ts'
import { welcomeOrphans } from '../statefulsets/orphans.ts'
import { replaceStatefulSet } from '../statefulsets/replace.ts'
import { takeOverConflicts } from './conflicts.ts'
import { type ApplyContext, create, write } from './context.ts'
import { NameTaken } from './failures.ts'
import { isAutoscaled, ownsEveryField } from './field-ownership.ts'
import { isRefusedAsImmutable, withRenderRecord, yieldingTo } from './immutable.ts'
import { hashOf, isManaged, otherOwnerOf, refersTo, withOwner } from './metadata.ts'

export type Applied = 'Unchanged' | 'Created' | 'Configured' | 'Restored' | 'Replaced'

/** Each round can clear what one refusal names, and the server may have a second refusal behind it. */
const MAX_REPAIRS = 3

/** Makes one child as rendered: with no request if it is right already, and usually with one if it is not. */
export async function applyChild(child: Child, context: ApplyContext): Promise<Applied> {
  const { client, kind, store, owner, signal } = context
  const { object, takeOver } = child
  if (takeOver) return update(await takeOver(), child, context)
  const cached = store.get(keyOf(object.metadata))
  if (cached) return update(ours(cached, owner), child, context)
  const owned = withOwner(object, owner, programOf(client))
  const desired = isKind(StatefulSet, owned) && hasPast(owner) ? await welcomeOrphans(owned, context) : owned
  if (await create(desired, context).catch(ignoring(409, 422))) return 'Created'
  // The cache contains only children of ours, so its miss proved nothing.
  const live = await client.get(kind, desired.metadata, { signal })
  return live ? update(ours(live, owner), child, context) : create(desired, context)
}

/** A new resource cannot have been in the middle of replacing a child. */
function hasPast(owner: KubeObject): boolean {
  return Number(owner.metadata.generation) > 1 || Number(dig(owner, 'status', 'observedGeneration')) > 0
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

async function update(live: KubeObject, { object, fit }: Child, context: ApplyContext): Promise<Applied> {
  if (live.metadata.deletionTimestamp) throw new Error('it is being deleted, and will be made again once it is gone')
  const whole = withOwner(fit ? await fit(object, live) : object, context.owner, programOf(context.client))
  const desired = isWorkload(whole) && isAutoscaled(live) ? withoutReplicas(whole) : whole
  const sameRender = hashOf(live) === hashOf(desired)
  if (sameRender && ownsEveryField(live, desired)) return 'Unchanged'

  await dropEarlierOwner(live, context)
  const applied = await writeOver(live, desired, whole, context)
  return applied === 'Configured' && sameRender ? 'Restored' : applied
}

/** @param whole what to create if the live object has to be replaced */
async function writeOver(
  live: KubeObject,
  desired: KubeObject,
  whole: KubeObject,
  context: ApplyContext,
): Promise<Applied> {
  let sent = withRenderRecord(desired)
  for (let repairs = 0; ; repairs++) {
    try {
      // The UID keeps the apply from reviving an object that was deleted in the meantime.
      const written = await write(sent, { uid: live.metadata.uid }, context)
      return written.metadata.resourceVersion === live.metadata.resourceVersion ? 'Unchanged' : 'Configured'
    } catch (error) {
      if (!hasCode(error, 422) || repairs === MAX_REPAIRS) throw error
      await assertValidAlone(desired, context)
      if (isRefusedAsImmutable(live, error)) {
        const yielding = yieldingTo(live, withRenderRecord(desired))
        if (!yielding) return replace(live, desired, whole, context)
        sent = yielding
      } else {
        await clearConflicts(desired, error, context)
      }
    }
  }
}

function withoutReplicas<T extends KubeObject & { spec?: object }>(workload: T): T {
  return { ...workload, spec: { ...workload.spec, replicas: undefined } }
}

/** A child that outlived an earlier resource of this name still refers to it, and an object may have one controller. */
async function dropEarlierOwner(live: KubeObject, { client, kind, owner, signal }: ApplyContext): Promise<void> {
  const { ownerReferences: references = [], resourceVersion } = live.metadata
  const ownerReferences = references.filter(
    (reference) => !refersTo(reference, owner) || reference.uid === owner.metadata.uid,
  )
  if (ownerReferences.length === references.length) return
  await client.patch(kind, live.metadata, { metadata: { resourceVersion, ownerReferences } }, { signal })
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
): Promise<void> {
  // The cache trims managedFields, and the patch has to state them whole.
  const live = await client.get(kind, desired.metadata, { signal })
  const managedFields = live && takeOverConflicts(live, desired, refusal)
  if (!live || !managedFields) throw refusal
  await client.patch(
    kind,
    live.metadata,
    { metadata: { resourceVersion: live.metadata.resourceVersion, managedFields } },
    { signal },
  )
}
