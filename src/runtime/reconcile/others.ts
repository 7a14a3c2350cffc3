import { ignoring } from '../../kube/errors.ts'
import { describe } from '../../kube/objects.ts'
import { declared } from '../controller/watched-kinds.ts'
import type { Change } from '../render/plan.ts'
import type { ReconcileOptions } from './services.ts'

/** The step of a reconcile that writes to objects which are not children. */
export async function changeOthers(
  changes: Change[] | undefined,
  { controller: { patches }, client, log, signal }: ReconcileOptions,
): Promise<void> {
  for (const { object, patch } of changes ?? []) {
    if (!patch) {
      await client.delete(declared(patches?.deletes ?? [], object, 'patches.deletes'), object, { signal })
      log.info({ object: describe(object) }, 'deleted an object')
      continue
    }
    const kind = declared(patches?.kinds ?? [], object, 'patches')
    // The version keeps the patch off a successor of the same name.
    const guarded = { ...patch, metadata: { ...patch.metadata, resourceVersion: object.metadata.resourceVersion } }
    if (await client.patch(kind, object.metadata, guarded, { signal }).catch(ignoring(404)))
      log.info({ object: describe(object) }, 'patched an object')
  }
}
