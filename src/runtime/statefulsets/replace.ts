/** Replaces a StatefulSet as an object. Its pods keep running, its claims stay, and so does what others have set on it. */
import { pause } from '../../kube/backoff.ts'
import { ignoring } from '../../kube/errors.ts'
import { StatefulSet } from '../../kube/kinds.ts'
import type { ManagedFieldsEntry } from '../../kube/objects.ts'
import { type ApplyContext, create, ONLY_IF_ABSENT } from '../apply/context.ts'
import { isApplyBy } from '../apply/field-ownership.ts'
import { withImmutablesOf, withRenderRecord } from '../apply/immutable.ts'
import { makerOf } from '../apply/metadata.ts'
import { welcomeOrphans } from './orphans.ts'
import type { Stateful } from './revisions.ts'

const [MAX_LOOKS, LOOK_MS] = [50, 200]

/** If we are killed before the owners are put back, this manager counts as a tool that has restored the child. */
const COPYING_MANAGER = 'keelson-replacement'

export async function replaceStatefulSet(live: Stateful, desired: Stateful, context: ApplyContext): Promise<void> {
  const { client, store, signal } = context
  const merged = await withForeignFields(live, desired, context)
  await releaseClaims(live, context)
  await client.delete(StatefulSet, live, { signal, orphan: true })
  store.recordDelete(live)
  // It goes once the garbage collector has let go of its pods. If that takes longer, its deletion enqueues the owner.
  await waitUntil((current) => !current, live, context)
  if (merged) await createCopy(await welcomeOrphans(merged, context), context)
  else await create(await welcomeOrphans(desired, context), context)
}

/**
 * The object as an apply would leave it, if the server allowed that. Without the annotation of `kubectl rollout restart`,
 * for one, every pod would restart. Undefined if nobody else has a field, or the pod template needs the new object.
 */
async function withForeignFields(
  live: Stateful,
  desired: Stateful,
  { client, signal }: ApplyContext,
): Promise<Stateful | undefined> {
  if (ownersOf(live).every(isApplyBy(makerOf(live)))) return undefined
  const allowed = withImmutablesOf(live, withRenderRecord(desired))
  const applied = await client.apply(StatefulSet, allowed, { dryRun: true, signal }).catch(ignoring(422))
  return applied && withImmutablesOf(desired, applied)
}

/** Whoever creates an object owns all of it, so the owners of the fields are put back afterwards. */
async function createCopy(set: Stateful, { client, store, signal }: ApplyContext): Promise<void> {
  const { name, namespace, labels, annotations, ownerReferences } = set.metadata
  const metadata = { name, namespace, labels, annotations, ownerReferences, resourceVersion: ONLY_IF_ABSENT }
  const copy = { ...set, metadata, status: undefined }
  const made = await client.apply(StatefulSet, copy, { fieldManager: COPYING_MANAGER, signal })
  const owners = { metadata: { uid: made.metadata.uid, managedFields: ownersOf(set) } }
  store.recordWrite(await client.patch(StatefulSet, metadata, owners, { signal }))
}

function ownersOf({ metadata }: Stateful): ManagedFieldsEntry[] {
  return (metadata.managedFields ?? []).filter(({ subresource }) => subresource !== 'status')
}

/**
 * An orphaning deletion lets go of the claims too. But a controller that has yet to see `Retain` could tie one to the
 * old object again, and the garbage collector would then delete it.
 */
async function releaseClaims(live: Stateful, context: ApplyContext): Promise<void> {
  const { client, signal, isPreview } = context
  if (isPreview) return
  if (live.spec?.persistentVolumeClaimRetentionPolicy?.whenDeleted === 'Delete') {
    const spec = { persistentVolumeClaimRetentionPolicy: { whenDeleted: 'Retain' } }
    await client.patch(StatefulSet, live.metadata, { metadata: { uid: live.metadata.uid }, spec }, { signal })
  }
  const isSeen = (set?: Stateful): boolean => set?.status?.observedGeneration === set?.metadata.generation
  if (!(await waitUntil(isSeen, live, context)))
    throw new Error('an immutable field changed, and it will be replaced once its controller has caught up')
}

async function waitUntil(
  isSo: (current?: Stateful) => boolean,
  { metadata }: Stateful,
  { client, signal }: ApplyContext,
): Promise<boolean> {
  for (let looks = 0; looks < MAX_LOOKS; looks++) {
    if (isSo(await client.get(StatefulSet, metadata, { signal }))) return true
    await pause(LOOK_MS, signal)
  }
  return false
}
