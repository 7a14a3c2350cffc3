/** A program that was built on the library at format version 1 wrote its children under Keelson's name, and without its label. */
import { pause, reconnectDelay } from '../../kube/backoff.ts'
import { KEELSON, programOf } from '../../kube/connection.ts'
import { messageOf } from '../../kube/errors.ts'
import { groupKind, type Kind, type KubeObject } from '../../kube/objects.ts'
import { storedTypes } from '../apply/any-kind.ts'
import { childrenOfProgram, ownerOf, PROGRAM_LABEL } from '../apply/metadata.ts'
import type { Controller } from '../controller/controller.ts'
import type { ReconcileOptions } from '../reconcile/services.ts'

type Renaming = Pick<ReconcileOptions, 'client' | 'caches' | 'discovered' | 'log' | 'signal'>

/** Gives such children the program's name. No cache shows them until then, so this has to succeed before any reconcile. */
export async function renameChildren({ for: owner, owns, ownsAnyKind }: Controller, options: Renaming): Promise<void> {
  const { client, caches, discovered, log, signal } = options
  if (programOf(client) === KEELSON) return
  for (let failures = 1; !signal.aborted; failures++) {
    try {
      const types = ownsAnyKind ? caches.resources(owner).store.values().flatMap(storedTypes) : []
      const distinct = new Map(types.map((type) => [groupKind(type), type]))
      const others = await Promise.all([...distinct.values()].map((type) => discovered.resolve(type, signal)))
      return await renameAll(owner, [...owns, ...others.flatMap((kind) => kind ?? [])], options)
    } catch (error) {
      if (!signal.aborted) log.error({ error: messageOf(error) }, 'could not label earlier children; retrying')
      await pause(reconnectDelay(failures), signal)
    }
  }
}

async function renameAll(owner: Kind, kinds: Kind[], { client, caches, signal }: Renaming): Promise<void> {
  const program = programOf(client)
  const keep = (child: KubeObject): boolean => ownerOf(child)?.startsWith(`${groupKind(owner)}/`) ?? false
  const query = { labelSelector: childrenOfProgram(KEELSON), metadataOnly: true, keep, signal }
  for (const kind of kinds) {
    const { store, watcher } = caches.children(kind)
    await watcher.settledBefore(signal)
    if (watcher.unavailable) continue
    for (const namespace of (kind.namespaced && caches.scope.namespaces) || [undefined]) {
      for (const { metadata } of (await client.list(kind, { ...query, namespace })).items) {
        const managedFields = metadata.managedFields?.map((entry) =>
          entry.manager === KEELSON ? { ...entry, manager: program } : entry,
        )
        const patch = { resourceVersion: metadata.resourceVersion, labels: { [PROGRAM_LABEL]: program }, managedFields }
        store.recordWrite(await client.patch(kind, metadata, { metadata: patch }, { signal }))
      }
    }
  }
}
