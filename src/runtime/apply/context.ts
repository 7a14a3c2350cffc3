import type { KubeClient } from '../../kube/client.ts'
import type { Kind, KubeObject } from '../../kube/objects.ts'
import type { Store } from '../cache/store.ts'
import { withRenderRecord } from './immutable.ts'

/** What it takes to write one child. */
export interface ApplyContext {
  client: KubeClient
  kind: Kind
  store: Store<KubeObject>
  owner: KubeObject
  ownerKind: Kind
  signal: AbortSignal
  /** No controller answers the writes of a preview, so none is waited for. */
  isPreview?: boolean
}

/** No object has this version, so an apply that demands it creates what is absent and answers 409 for what exists. */
export const ONLY_IF_ABSENT = '1'

/** @param guard metadata that the server has to find as stated */
export async function write(
  desired: KubeObject,
  guard: object,
  { client, kind, store, signal }: ApplyContext,
): Promise<KubeObject> {
  const written = await client.apply(kind, { ...desired, metadata: { ...desired.metadata, ...guard } }, { signal })
  store.recordWrite(written)
  return written
}

export async function create(desired: KubeObject, context: ApplyContext): Promise<'Created'> {
  await write(withRenderRecord(desired), { resourceVersion: ONLY_IF_ABSENT }, context)
  return 'Created'
}
