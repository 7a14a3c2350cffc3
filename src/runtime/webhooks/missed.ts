import { backoffDelay, pause } from '../../kube/backoff.ts'
import type { Client } from '../../kube/client.ts'
import { messageOf } from '../../kube/errors.ts'
import { sameJson } from '../../kube/json.ts'
import { describe, type KubeObject } from '../../kube/objects.ts'
import type { Controller } from '../controller/controller.ts'
import type { Mutation } from '../controller/mutation.ts'
import type { Installation } from '../scope.ts'
import { eventSubject, type MutationServices, mutationsOf, rehearse } from './mutation.ts'

export interface ScanOptions extends MutationServices {
  client: Client
  installation: Installation
  /** The operator's own namespace, for which the webhook is never called. */
  home: string
  isBehindService(): boolean
}

type Scan = ScanOptions & { signal: AbortSignal }

const ATTEMPTS = 5
/** A Service sends us nothing until our pod counts as ready, and what is created until then is missed too. */
const SERVICE_LAG_MS = 30_000

/**
 * Work for the start of a leader's term: to report, by Event, the objects that lack what a mutation would give them
 * now. It changes none of them, keeps one page of metadata at a time, and never throws.
 */
export function missedScans(
  controllers: Controller[],
  options: ScanOptions,
): { run(term: AbortSignal): Promise<void> }[] {
  return mutationsOf(controllers).flatMap((mutation) =>
    mutation.missed ? { run: (signal: AbortSignal) => reportMissed(mutation, { ...options, signal }) } : [],
  )
}

async function reportMissed(mutation: Mutation, options: Scan): Promise<void> {
  const { signal } = options
  const log = options.log.child({ kind: mutation.kind.kind })
  if (options.isBehindService()) await pause(SERVICE_LAG_MS, signal)
  for (let attempt = 1; attempt <= ATTEMPTS && !signal.aborted; attempt++) {
    try {
      const counts = await scan(mutation, options)
      log[counts.missed > 0 ? 'warn' : 'info'](counts, 'looked for objects that the webhook missed')
      return
    } catch (error) {
      if (!signal.aborted) log.warn({ attempt, error: messageOf(error) }, 'could not look for missed objects')
      await pause(backoffDelay(attempt, 2000, 60_000), signal)
    }
  }
}

async function* pagesOf(
  { kind, missed }: Mutation,
  { client, installation, signal }: Scan,
): AsyncGenerator<KubeObject[]> {
  for (const namespace of installation.namespaces ?? [undefined])
    yield* client.pages(kind, { namespace, metadataOnly: true, fieldSelector: missed?.fieldSelector, signal })
}

async function scan(mutation: Mutation, options: Scan): Promise<{ scanned: number; missed: number }> {
  const { events, log } = options
  const counts = { scanned: 0, missed: 0 }
  for await (const page of pagesOf(mutation, options)) {
    counts.scanned += page.length
    for (const object of page) {
      const message = await complaintAbout(object, mutation, options)
      if (!message) continue
      counts.missed++
      const { namespace = '', name } = object.metadata
      log.warn({ kind: object.kind, namespace, name, problem: message }, 'an object was not mutated')
      events.record(eventSubject(object, namespace), { type: 'Warning', reason: 'InjectionMissing', message })
    }
    // The recorder drops what it cannot queue.
    await events.flush()
  }
  return counts
}

async function complaintAbout(
  { metadata }: KubeObject,
  mutation: Mutation,
  { client, reads, home, signal }: Scan,
): Promise<string | undefined> {
  const { namespace = '', deletionTimestamp } = metadata
  if (deletionTimestamp) return undefined
  const lacked = mutation.missed?.suspect(metadata, (await reads.open([], namespace)).namespace)
  const object = lacked && (await client.get(mutation.kind, metadata, { signal }))
  if (!object) return undefined

  const { mutated, warnings } = await rehearse(mutation, object, namespace, reads)
  const causes = warnings.map(({ message }) => message).join('; ')
  if (sameJson(mutated, object)) return causes ? `${describe(object)} lacks ${lacked}. ${causes}` : undefined
  return namespace === home
    ? `${describe(object)} lacks ${lacked}, since nothing is injected in Keelson's own namespace`
    : `${describe(object)} lacks ${lacked}. It was created while Keelson was away or had nothing to inject, so create it again. If it still does, the webhook's selectors leave it out`
}
