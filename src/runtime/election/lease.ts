import { pause } from '../../kube/backoff.ts'
import type { KubeClient } from '../../kube/client.ts'
import { hasCode, messageOf } from '../../kube/errors.ts'
import { Lease, make } from '../../kube/kinds.ts'
import { keyOf, type ObjectName, type StringMap } from '../../kube/objects.ts'
import type { Store } from '../cache/store.ts'
import type { Logger } from '../log.ts'
import type { LeaseScope } from './lease-scope.ts'

export interface LeaseTiming {
  /** How long others wait, after the last change that they saw, before they take the Lease. */
  durationMs: number
  /** How long after it began its last renewal the holder stops. The gap to `durationMs` lets its last write land. */
  renewDeadlineMs: number
  retryMs: number
}

export const DEFAULT_TIMING: LeaseTiming = { durationMs: 15_000, renewDeadlineMs: 10_000, retryMs: 2000 }

export interface ContenderOptions {
  client: KubeClient
  /** Fed by a watch, so that a release is seen at once. */
  store: Store<Lease>
  lease: ObjectName
  identity: string
  timing: LeaseTiming
  /** Given for a Lease of our own, which is created if there is none. */
  scope?: LeaseScope
  /** What to store on a Lease of another's as it is taken. */
  annotationsFor?(lease: Lease): StringMap | undefined
  log: Logger
  onChange(): void
}

/**
 * Tries to hold one Lease, by client-go's rules, so that it can share one with a Go program. All times are on our own
 * monotonic clock, so that clocks need not agree.
 */
export class Contender {
  readonly #options: ContenderOptions
  #heldUntil = 0
  #expiry?: NodeJS.Timeout
  #seen = { version: '', at: 0 }
  /** How long the Lease as last seen is somebody else's. Its deletion does not end that, as they may not know yet. */
  #protectedMs = 0
  #nap = new AbortController()

  constructor(options: ContenderOptions) {
    this.#options = options
  }

  /** It reads the clock, since a process that was frozen has timers that are overdue. */
  get isHolding(): boolean {
    return performance.now() < this.#heldUntil
  }

  get #lease(): Lease | undefined {
    return this.#options.store.get(keyOf(this.#options.lease))
  }

  /** For when somebody else has written the Lease. */
  wake(): void {
    this.#nap.abort()
  }

  async run(stop: AbortSignal): Promise<void> {
    const { log, lease, timing } = this.#options
    const wake = (): void => this.wake()
    stop.addEventListener('abort', wake)
    while (!stop.aborted) {
      this.#nap = new AbortController()
      await this.#contend().catch((error: unknown) =>
        log.warn({ lease: keyOf(lease), error: messageOf(error) }, 'could not write a Lease; retrying'),
      )
      await pause(timing.retryMs, this.#nap.signal)
    }
    stop.removeEventListener('abort', wake)
    this.#holdUntil(0)
  }

  /** Lets a successor start at once. Call it after `run`, when nothing more will be written. */
  async release(): Promise<void> {
    const { identity, log } = this.#options
    const live = await this.#options.client
      .get(Lease, this.#options.lease, { signal: this.#deadline() })
      .catch(() => {})
    if (live?.spec?.holderIdentity !== identity) return
    await this.#write(live, { holderIdentity: '', leaseDurationSeconds: 1 }).catch((error: unknown) =>
      log.warn({ error: messageOf(error) }, 'could not release the Lease'),
    )
  }

  async #contend(): Promise<void> {
    const { identity, scope } = this.#options
    const lease = this.#lease
    const { holderIdentity: holder, leaseDurationSeconds = 0 } = lease?.spec ?? {}
    const version = lease?.metadata.resourceVersion ?? ''
    if (version !== this.#seen.version) this.#seen = { version, at: performance.now() }
    if (holder !== identity) this.#holdUntil(0)
    if (lease) this.#protectedMs = holder && holder !== identity ? leaseDurationSeconds * 1000 : 0
    if ((lease || scope) && performance.now() >= this.#seen.at + this.#protectedMs) await this.#take(lease)
  }

  async #take(lease: Lease | undefined): Promise<void> {
    const { client, store, identity, timing } = this.#options
    const { holderIdentity: holder, leaseTransitions = 0 } = lease?.spec ?? {}
    const startedAt = performance.now()
    // The server takes exactly six digits.
    const renewTime = new Date().toISOString().replace('Z', '000Z')
    const acquired = holder !== identity && {
      acquireTime: renewTime,
      leaseTransitions: lease ? leaseTransitions + 1 : 0,
    }
    try {
      await this.#write(lease, {
        holderIdentity: identity,
        leaseDurationSeconds: Math.ceil(timing.durationMs / 1000),
        renewTime,
        ...acquired,
      })
      this.#holdUntil(startedAt + timing.renewDeadlineMs)
    } catch (error) {
      if (!hasCode(error, 409)) throw error
      // The watch is behind, or has gone silent.
      const live = await client.get(Lease, this.#options.lease, { signal: this.#deadline() })
      if (live) store.recordWrite(live)
      if (live && live.metadata.resourceVersion !== lease?.metadata.resourceVersion) this.wake()
    }
  }

  async #write(lease: Lease | undefined, spec: Lease['spec']): Promise<void> {
    const { client, store, lease: name, scope } = this.#options
    const options = { signal: this.#deadline() }
    const metadata = {
      annotations: lease && this.#options.annotationsFor?.(lease),
      ...scope,
      resourceVersion: lease?.metadata.resourceVersion,
    }
    store.recordWrite(
      await (lease
        ? client.patch(Lease, name, { metadata, spec }, options)
        : client.create(Lease, make(Lease, { ...name, ...scope }, { spec }), options)),
    )
  }

  /** Half, so that one request that hangs leaves time for another. */
  #deadline(): AbortSignal {
    return AbortSignal.timeout(this.#options.timing.renewDeadlineMs / 2)
  }

  #holdUntil(time: number): void {
    const { onChange } = this.#options
    // A lapse ends the term, even if nobody took the Lease meanwhile and its timer has not fired yet.
    if (this.#heldUntil > 0 && !this.isHolding) onChange()
    clearTimeout(this.#expiry)
    const changes = this.isHolding !== time > performance.now()
    this.#heldUntil = time
    if (this.isHolding) this.#expiry = setTimeout(() => this.#holdUntil(0), time - performance.now())
    if (changes) onChange()
  }
}
