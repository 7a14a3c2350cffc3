import { randomBytes } from 'node:crypto'
import type { Client } from '../../kube/client.ts'
import { programOf } from '../../kube/connection.ts'
import { ignoring, messageOf } from '../../kube/errors.ts'
import { Event, make } from '../../kube/kinds.ts'
import { type KubeObject, keyOf } from '../../kube/objects.ts'
import { timestamp, truncate } from '../api/conditions.ts'
import type { Logger } from '../log.ts'

export interface Notice {
  type: 'Normal' | 'Warning'
  reason: string
  message: string
}

const MAX_PENDING = 1000
/** Repeats within this time raise the count of one Event, and an object's allowance starts anew after it. */
const WINDOW_MS = 6 * 60_000
const MAX_PER_WINDOW = 25

interface Window {
  sent: number
  series: Map<string, { name: string; count: number }>
}

/** Writes Events one at a time in the background. They are best effort, so they never delay or fail a reconcile. */
export class EventRecorder {
  readonly #client: Client
  readonly #log: Logger
  readonly #windows = new Map<string | undefined, Window>()
  #pending = 0
  #tail = Promise.resolve()

  constructor(client: Client, log: Logger) {
    this.#client = client
    this.#log = log
  }

  record(about: KubeObject, notice: Notice): void {
    // An object that is being admitted has no UID yet.
    const window = this.#windowOf(about.metadata.uid ?? keyOf(about.metadata))
    if (this.#pending >= MAX_PENDING || window.sent >= MAX_PER_WINDOW) return
    window.sent++
    this.#pending++
    this.#tail = this.#tail
      .then(() => this.#send(about, notice, window))
      .catch((error: unknown) =>
        this.#log.warn({ reason: notice.reason, error: messageOf(error) }, 'could not record an Event'),
      )
      .finally(() => this.#pending--)
  }

  /** Resolves when all that was recorded so far has been sent or given up. */
  flush(): Promise<void> {
    return this.#tail
  }

  #windowOf(uid: string | undefined): Window {
    const window = this.#windows.get(uid) ?? { sent: 0, series: new Map() }
    if (!this.#windows.has(uid)) setTimeout(() => this.#windows.delete(uid), WINDOW_MS).unref()
    this.#windows.set(uid, window)
    return window
  }

  async #send(
    { apiVersion, kind, metadata }: KubeObject,
    { type, reason, message }: Notice,
    { series }: Window,
  ): Promise<void> {
    const { name, uid } = metadata
    // Kubernetes keeps the Events of what has no namespace there.
    const namespace = metadata.namespace ?? 'default'
    const now = timestamp(new Date())
    const key = `${reason}: ${message}`
    const earlier = series.get(key)
    if (earlier) {
      const repeat = { count: ++earlier.count, lastTimestamp: now }
      if (await this.#client.patch(Event, { namespace, name: earlier.name }, repeat).catch(ignoring(404))) return
    }
    const eventName = `${name.slice(0, 200).replace(/(?<![-.])[-.]+$/, '')}.${randomBytes(8).toString('hex')}`
    const content = {
      involvedObject: { apiVersion, kind, name, namespace: metadata.namespace, uid },
      type,
      reason: truncate(reason, 128),
      message: truncate(message, 1024),
      source: { component: programOf(this.#client) },
      count: 1,
      firstTimestamp: now,
      lastTimestamp: now,
    }
    await this.#client.create(Event, make(Event, { name: eventName, namespace }, content))
    series.set(key, { name: eventName, count: 1 })
  }
}
