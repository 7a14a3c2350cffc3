import type { KubeClient } from '../../kube/client.ts'
import { hasCode } from '../../kube/errors.ts'
import { describe, keyOf } from '../../kube/objects.ts'
import type { Resource } from '../api/kind.ts'
import { Children } from '../apply/children.ts'
import type { Caches } from '../cache/caches.ts'
import type { Controller } from '../controller/controller.ts'
import { warning } from '../controller/problems.ts'
import type { Amendment, Self } from '../controller/sync-context.ts'
import { declared } from '../controller/watched-kinds.ts'
import { normalize } from '../render/normalize.ts'
import type { EventRecorder } from '../status/events.ts'
import { noticeOf } from '../status/news.ts'
import { Takeover } from '../takeover/takeover.ts'
import { effectClient } from './client.ts'

const MAX_CONFLICTS = 5

export function selfOf(
  { kind, metadata: { namespace, name, uid } }: Resource,
  controller: Controller,
  { client, caches, events }: { client: KubeClient; caches: Caches; events: Pick<EventRecorder, 'record'> },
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
    sibling: (other) => store.peek(keyOf(other)),
    client: (signal) => effectClient(client, signal),
    warn: (finding) => events.record(latest(), noticeOf(warning(finding))),
    note: (reason, message) => events.record(latest(), { type: 'Normal', reason, message }),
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
      const owner = latest()
      const children = new Children({ client, caches, controller, owner, signal })
      await new Takeover(children, owner).apply([
        { kind: childKind, object: normalize(child, namespace ?? child.metadata.namespace, []) },
      ])
    },
  }
}
