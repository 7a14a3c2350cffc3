/**
 * A hook may carry something over from a live child, such as a generated key. If the child has changed since the hook read
 * it, to write the result would undo that change for good, since the next render would carry over what we wrote.
 */
import { ApiError } from '../../kube/errors.ts'
import { sameJson } from '../../kube/json.ts'
import { describe, groupKind, type Kind, type KubeObject, keyOf, type ObjectName } from '../../kube/objects.ts'
import type { Child } from './plan.ts'

/** What one render has read of its children. */
export class Readings {
  readonly #versions = new Map<string, Set<KubeObject | undefined>>()

  note(kind: Kind, name: ObjectName, found: KubeObject | undefined): void {
    const id = idOf(kind, name)
    this.#versions.set(id, (this.#versions.get(id) ?? new Set()).add(found))
  }

  of(kind: Kind, name: ObjectName): Child['readings'] {
    const versions = this.#versions.get(idOf(kind, name))
    return versions && [...versions]
  }
}

/** Throws a conflict, which has the resource rendered again, unless the child still has the content that was read. */
export function assertAsRead(readings: Child['readings'], live: KubeObject): void {
  if ((readings ?? []).every((read) => read && hasSameContent(read, live))) return
  throw new ApiError(409, { message: `${describe(live)} has changed since it was read` })
}

function idOf(kind: Kind, name: ObjectName): string {
  return `${groupKind(kind)}/${keyOf(name)}`
}

/** Metadata and status do not count, since other controllers write those all the time. */
function hasSameContent(read: KubeObject, live: KubeObject): boolean {
  const { uid, resourceVersion, generation } = read.metadata
  if (uid !== live.metadata.uid) return false
  if (resourceVersion === live.metadata.resourceVersion) return true
  // Another generation proves nothing, since a Deployment gets one for a change of its annotations too.
  if (generation !== undefined && generation === live.metadata.generation) return true
  const contentOf = (object: KubeObject): object => ({ ...object, metadata: undefined, status: undefined })
  return sameJson(contentOf(read), contentOf(live))
}
