/** The step of a reconcile that applies fields to a `foreign` resource itself. */
import { programOf } from '../../kube/connection.ts'
import { digestOf } from '../../kube/json.ts'
import type { KubeObject } from '../../kube/objects.ts'
import { keyOfProgram, partial } from '../api/foreign.ts'
import { ourFields, ownsEveryField } from '../apply/field-ownership.ts'
import { annotated } from '../apply/metadata.ts'
import type { StoredResource } from '../status/stored-resource.ts'
import type { ReconcileOptions } from './services.ts'

type Writer = Pick<ReconcileOptions, 'client'>

/** Not the manager of the program's children, since the resource may be one of those. */
function managerOf({ client }: Writer): string {
  return `${programOf(client)}-fields`
}

/** Comes before the first child or finalizer, so that the resource stays in our cache when it leaves the selector. */
export async function markResource(stored: StoredResource, { client }: Writer): Promise<void> {
  const key = keyOfProgram(programOf(client))
  if (!stored.latest.metadata.annotations?.[key]) await stored.annotate(key, 'pending')
}

/** Without `fields`, it leaves nothing of ours on the resource. */
export async function applyFields(
  stored: StoredResource,
  fields: KubeObject | undefined,
  writer: Writer,
): Promise<void> {
  const [key, manager] = [keyOfProgram(programOf(writer.client)), managerOf(writer)]
  const marked = (): string | undefined => stored.latest.metadata.annotations?.[key]
  if (!fields) {
    if (ourFields(stored.latest, manager)) await stored.apply(partial<KubeObject>(stored.latest, {}), manager)
    if (marked()) await stored.annotate(key, null)
    return
  }
  const hash = digestOf(fields).slice(0, 32)
  const desired = annotated(fields, key, hash)
  if (marked() !== hash || !ownsEveryField(stored.latest, desired, manager)) await stored.apply(desired, manager)
}
