import { dig } from '../kube/json.ts'
import { groupKind, isKind, type Kind, type KubeObject, keyOf } from '../kube/objects.ts'
import { withEncodedData } from '../kube/secrets.ts'
import { parseSelector } from '../kube/selector-text.ts'
import { matchesSelector } from '../kube/selectors.ts'
import { ownerId, ownerOf } from '../runtime/apply/metadata.ts'
import { matchesQuery, type ScopedQuery } from '../runtime/cache/reads.ts'
import { InvalidInput } from '../runtime/controller/problems.ts'
import type { WatchedKind } from '../runtime/controller/watched-kinds.ts'
import type { World } from '../runtime/render/world.ts'

/** On a resource that `why --export` has written: what its reconcile knew beside objects. */
export const REPLAY_ANNOTATION = 'keelson.dev/replay'

export interface Replay {
  now: string
  /** The kinds that the cluster did not serve, as `groupKind` names them. */
  absent: string[]
}

export function replayOf({ metadata }: KubeObject): Replay | undefined {
  const text = metadata.annotations?.[REPLAY_ANNOTATION]
  if (text === undefined) return undefined
  const [now, absent] = ['now', 'absent'].map((key) => dig(parsedOrNothing(text), key))
  if (typeof now === 'string' && Date.parse(now) && Array.isArray(absent)) return { now, absent }
  const path = ['metadata', 'annotations', REPLAY_ANNOTATION]
  throw new InvalidInput('InvalidSpec', { path, message: 'must be JSON with a time in "now" and a list in "absent"' })
}

function parsedOrNothing(text: string): unknown {
  try {
    return JSON.parse(text)
  } catch {
    return undefined
  }
}

/** @param lacking collects what is asked for by name and is not among the objects */
export function fileWorld(resource: KubeObject, objects: KubeObject[], now: Date, lacking: string[] = []): World {
  const replay = replayOf(resource)
  const list = async <T extends KubeObject>(kind: Kind<T> & WatchedKind, query: ScopedQuery): Promise<T[]> =>
    objects
      .filter((object) => isKind(kind, object) && matchesQuery(query, object))
      // Files that a person has written lack the labels that a cache goes by.
      .filter(
        ({ metadata }) => !replay || !kind.cachedBy || matchesSelector(parseSelector(kind.cachedBy), metadata.labels),
      )
      .map((object) => withEncodedData(object) as T)
  const current: World['current'] = async (kind, { name, namespace }) =>
    (await list(kind, { namespace, selector: {} })).findLast((object) => object.metadata.name === name)
  const get: World['get'] = async (kind, name) => {
    const found = await current(kind, name)
    // The others are facts of the cluster, or resources that merely may be there.
    if (!found && !replay && kind.namespaced && kind.cachedBy === undefined) lacking.push(`${kind.kind} ${keyOf(name)}`)
    return found
  }
  return {
    now: replay ? new Date(replay.now) : now,
    source: replay ? 'replay' : 'files',
    get,
    list,
    current,
    unavailable: (kind) =>
      replay?.absent.includes(groupKind(kind))
        ? { cause: 'absent', message: `the cluster does not serve ${kind.kind}` }
        : undefined,
    children: objects.filter((object) => ownerOf(object) === ownerId(resource)),
  }
}
