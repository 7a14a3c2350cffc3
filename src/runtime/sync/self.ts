import type { Client } from '../../kube/client.ts'
import { hasCode } from '../../kube/errors.ts'
import { describe, type KubeObject, keyOf, type ObjectName } from '../../kube/objects.ts'
import type { Resource } from '../api/kind.ts'
import type { Caches } from '../cache/caches.ts'
import { Children } from '../children/children.ts'
import { normalize } from '../children/normalize.ts'
import type { Controller } from '../controller.ts'
import type { EventRecorder } from '../events.ts'
import type { Problem } from '../problems.ts'
import { declared } from '../render.ts'
import { newsOf } from '../status.ts'

/** A merge patch of the status, or one of the metadata. The server takes them at different addresses. */
export type Amendment = { status: object } | { metadata: object }

/** The resource as an effect sees it: later than the pass that asked for the effect, and able to store what must not wait. */
export interface Self<T extends Resource = Resource> {
  /** Throws once the resource is gone. */
  latest(): T
  /** Another resource of this kind, as it is at present. */
  sibling(name: ObjectName): T | undefined
  /** Records an Event, for what no status will be there to say. */
  warn(problem: Problem): void
  /** Stores what `change` makes of the latest resource. It is called again if that turns out to have been stale. */
  amend(change: (latest: T) => Amendment | undefined): Promise<void>
  /** Writes a child that only an effect can make, such as a token that is shown once. `render` has to `keep` it. */
  apply(child: KubeObject, signal: AbortSignal): Promise<void>
}

const MAX_CONFLICTS = 5

export function selfOf(
  { kind, metadata: { namespace, name, uid } }: Resource,
  controller: Controller,
  { client, caches, events }: { client: Client; caches: Caches; events: Pick<EventRecorder, 'record'> },
): Self {
  const { store } = caches.resources(controller.for)
  const latest = (): Resource => {
    const stored = store.get(keyOf({ namespace, name }))
    if (!stored || stored.metadata.uid !== uid) throw new Error(`${kind} ${name} has been deleted`)
    return stored
  }
  const send = ({ metadata }: Resource, amendment: Amendment): Promise<Resource> => {
    const guard = { ...('metadata' in amendment && amendment.metadata), resourceVersion: metadata.resourceVersion }
    const subresource = 'status' in amendment ? 'status' : undefined
    return client.patch(controller.for, metadata, { ...amendment, metadata: guard }, { subresource })
  }
  return {
    latest,
    sibling: (other) => store.get(keyOf(other)),
    warn(problem) {
      for (const notice of newsOf({ warnings: [problem] }, undefined)) events.record(latest(), notice)
    },
    async amend(change) {
      for (let conflicts = 0; ; conflicts++) {
        const stored = latest()
        const amendment = change(stored)
        try {
          return amendment && store.recordWrite(await send(stored, amendment))
        } catch (error) {
          if (!hasCode(error, 409) || conflicts === MAX_CONFLICTS) throw error
          store.recordWrite((await client.get(controller.for, stored.metadata)) ?? stored)
        }
      }
    },
    async apply(child, signal) {
      const childKind = declared(controller.owns, child, 'owns')
      if (!childKind.namespaced) throw new Error(`an effect cannot write ${describe(child)}, which has no namespace`)
      const children = new Children({ client, caches, kinds: controller.owns, owner: latest(), signal, onChange() {} })
      await children.apply({ children: [{ kind: childKind, object: normalize(child, namespace, []) }], kept: [] })
    },
  }
}
