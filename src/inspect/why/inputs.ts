/** Gathers what a reconcile has read, with the user's own credentials, so that `render` can repeat it. */
import type { Client } from '../../kube/client.ts'
import { ignoring } from '../../kube/errors.ts'
import { Secret } from '../../kube/kinds.ts'
import { groupKind, isKind, type KubeObject, keyOf } from '../../kube/objects.ts'
import { encodeData } from '../../kube/secrets.ts'
import { annotated, OWNER_UID_LABEL } from '../../runtime/apply/metadata.ts'
import { trim } from '../../runtime/cache/store.ts'
import type { Controller } from '../../runtime/controller/controller.ts'
import { highestVersion, type TracedRead, type TraceRecord } from '../../runtime/trace/trace.ts'
import { REPLAY_ANNOTATION, type Replay } from '../file-world.ts'
import { describeRead } from './format.ts'

export interface Inputs {
  resource: KubeObject
  objects: KubeObject[]
  /** Why the repeat may differ. */
  doubts: string[]
}

export async function gatherInputs(
  client: Client,
  controller: Controller,
  resource: KubeObject,
  trace: TraceRecord,
): Promise<Inputs> {
  const { namespace, uid, generation } = resource.metadata
  const doubts = [
    ...(generation === trace.generation ? [] : ['the resource has changed since that reconcile']),
    ...(trace.untold > 0 ? ['that reconcile read or wrote more than a trace can list'] : []),
  ]
  const children = controller.owns
    .filter((kind) => !trace.absent.includes(groupKind(kind)))
    .map((kind) => ({ kind, namespace, selector: `${OWNER_UID_LABEL}=${uid}`, found: -1 }))
  const objects = new Map<string, KubeObject>()
  for (const read of [...trace.reads, ...children]) {
    const found = await repeat(read, client).catch(ignoring(403))
    const isAsRead =
      read.found < 0 || (found?.length === read.found && highestVersion(found) === (read as TracedRead).version)
    if (!found) doubts.push(`left out, since it is not for you to read: ${describeRead(read)}`)
    else if (!isAsRead) doubts.push(`changed since that reconcile: ${describeRead(read)}`)
    for (const object of found ?? []) objects.set(idOf(object), trim(object))
  }
  objects.delete(idOf(resource))
  const replay: Replay = { now: trace.at, absent: trace.absent }
  return {
    resource: annotated(trim(resource), REPLAY_ANNOTATION, JSON.stringify(replay)),
    objects: [...objects.values()],
    doubts,
  }
}

export function withoutSecretValues(object: KubeObject): KubeObject {
  if (!isKind(Secret, object)) return object
  const hidden = Object.keys(object.data ?? {}).map((key) => [key, 'redacted'])
  return { ...object, data: encodeData(Object.fromEntries(hidden)) } as Secret
}

function idOf(object: KubeObject): string {
  return `${groupKind(object)}/${keyOf(object.metadata)}`
}

async function repeat(
  { kind, name, namespace, selector }: TracedRead,
  client: Client,
): Promise<KubeObject[] | undefined> {
  if (name !== undefined) return [await client.get(kind, { namespace, name })].filter((found) => found !== undefined)
  if (selector === undefined) return undefined
  return (await client.list(kind, { namespace, labelSelector: selector }).catch(ignoring(404)))?.items ?? []
}
