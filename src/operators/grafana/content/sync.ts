/** The one mechanism under every kind of content: select instances, then place in each or withdraw from it. */

import type { Attempt, Effect, Resource, SyncContext } from 'keelson'
import { ProblemError } from 'keelson'
import { isObserved, truncate } from 'keelson/advanced'
import { keyOf, messageOf, sha256 } from 'keelson/kube'
import { MAX_REQUESTS } from '../client/client.ts'
import { isOutage } from '../http/errors.ts'
import { SESSIONS } from '../session/session.ts'
import { LARGE_MODEL_BYTES } from '../sources/outline.ts'
import { recheckPermissions, type Value, withoutSecrets } from '../values.ts'
import { accepts } from './acceptance.ts'
import { isOf } from './claims.ts'
import { type Placement, type PlacementContext, place, withdraw } from './placement.ts'
import type { ContentType, Declared, Instance, InstanceInBrief } from './type.ts'

export interface SelectedInstances {
  /** Every instance that could contain the resource's content, selected or not. */
  instances: Instance[]
  selects(instance: Instance): boolean
  /** Why an instance cannot be trusted with these Secrets, by name, or with none why it cannot with all. Default: it can. */
  strangeness?(instance: Instance, secrets: string[]): Promise<string | undefined>
}

export interface Schedule {
  /** Zero is never. */
  resyncMs: number
  /** The `hash` of the last report in which every instance had it. */
  storedHash?: string
}

/** How the instances stand, each named as NAMESPACE/NAME. Those still being worked on are in none of the lists. */
export interface Report<Note = unknown> {
  hash?: string
  placed: (Placement<Note> & { instance: string })[]
  failed: Trouble[]
  /** Selected, but not ready to be given anything. */
  unready: Trouble[]
  /** Strangers that have failed, or have been passed over. They count only if no instance has it. */
  strangers: Trouble[]
  /** Whether an instance has yet to answer. */
  isPending: boolean
  status?: object
}

export interface Trouble {
  instance: string
  message: string
  /** It may end with nobody's help. */
  isOutage?: boolean
  isWithheld?: boolean
  cause?: Error
}

/** Far more than may send requests, so that many resources share each write of the ledger. */
const LANE_WIDTH = 8 * MAX_REQUESTS

/** For all instances together, which bounds the memory of the models that are being sent. */
const LARGE_LANES = [
  { above: 8 * LARGE_MODEL_BYTES, name: 'largest models', width: 1 },
  { above: LARGE_MODEL_BYTES, name: 'large models', width: 4 },
]

const NEVER = Number.POSITIVE_INFINITY

/** Long enough for a stranger that is only restarting. */
const PATIENCE_WITH_STRANGERS_MS = 15_000

/** Cut only here, since a secret that had been cut short could no longer be found and hidden. */
const MAX_MESSAGE_BYTES = 1000

export async function syncContent<T extends Resource, Wanted, Note>(
  type: ContentType<T, Wanted, Note>,
  resource: T,
  { instances, selects, strangeness, resyncMs, storedHash }: SelectedInstances & Schedule,
  context: SyncContext<T>,
): Promise<Report<Note>> {
  const round = new Round(type, resource, context)
  for (const instance of instances) if (!selects(instance) && round.isListedIn(instance)) round.withdrawFrom(instance)

  const declared = await type.declare(resource, context)
  if (!declared) return { ...round.report, isPending: true }
  const { wanted, secrets = [], bytes, needsPlugins, status } = declared
  const hash = hashOf(declared)
  const awaitedIn = await type.awaits?.(resource, context)
  for (const instance of instances.filter(selects)) {
    if (needsPlugins && instance.external) {
      round.refuse(instance, 'plugins cannot be installed in an external instance. Remove spec.plugins')
      continue
    }
    const withheld =
      secrets.length > 0 &&
      (await strangeness?.(
        instance,
        secrets.map(({ name }) => name),
      ))
    if (withheld) {
      round.withhold(instance, withheld)
      continue
    }
    if (needsPlugins && !accepts(instance.stored, 'plugins', resource.metadata.namespace)) {
      const message = `are not installed in Grafana ${keyOf(instance.stored.metadata)}, whose acceptFrom.plugins lacks this namespace`
      context.warn(['spec', 'plugins'], message, 'PluginsNotAccepted')
    }
    round.visit(instance, {
      input: [hash, type.dependsOn?.(wanted, instance)],
      bytes,
      repeatMs: ({ retryMs = NEVER }) => Math.min(retryMs, resyncMs > 0 ? resyncMs : NEVER),
      awaited: awaitedIn?.(instance),
      run: (where, attempt) =>
        place(type, { wanted, hash, storedHash }, where, attempt).catch((error: unknown) => {
          throw redacted(error, secrets)
        }),
    })
  }
  await round.setStrangersAside(instances, strangeness)
  // After a restart the instances answer one by one, and the status already has what they are likely to say.
  if (round.report.isPending && isObserved(resource))
    throw new ProblemError({
      severity: 'pending',
      reason: 'InstanceNotReady',
      message: 'an instance has yet to answer',
    })
  return { ...round.report, hash, status }
}

/** For a deletion. A selected instance is visited even if it lists nothing, since a sync may be under way there. */
export async function removeContent<T extends Resource>(
  type: ContentType<T>,
  stored: T,
  { instances, selects, strangeness }: SelectedInstances,
  context: SyncContext<T>,
): Promise<Trouble[]> {
  const round = new Round(type, stored, context)
  const limit = new Date(Date.parse(stored.metadata.deletionTimestamp ?? '') + PATIENCE_WITH_STRANGERS_MS)
  for (const instance of instances) {
    const isListed = round.isListedIn(instance)
    if (!isListed && !(selects(instance) && instance.state === 'ready')) continue
    if (context.now < limit) context.wakeAt(limit)
    if (context.now < limit || !(await strangeness?.(instance, []))) round.withdrawFrom(instance)
    else if (isListed) {
      const message = `it may be left in Grafana ${keyOf(instance.stored.metadata)}, which has not removed it in time`
      context.self.warn({ message, reason: 'LeftBehind' })
    }
  }
  return [...round.report.failed, ...round.report.unready]
}

interface Visit<T extends Resource, Note> extends Pick<Effect<Placement<Note>>, 'input' | 'repeatMs'> {
  bytes?: number
  awaited?: string
  run(where: PlacementContext<T>, attempt: Attempt<Placement<Note>>): Promise<Placement<Note>>
}

/** One reconcile's tour of the instances. It waits for none: each visit is an effect, as a rule in that instance's own lane. */
class Round<T extends Resource, Wanted, Note> {
  readonly report: Report<Note> = { placed: [], failed: [], unready: [], strangers: [], isPending: false }
  readonly #type: ContentType<T, Wanted, Note>
  readonly #resource: T
  readonly #context: SyncContext<T>

  constructor(type: ContentType<T, Wanted, Note>, resource: T, context: SyncContext<T>) {
    this.#type = type
    this.#resource = resource
    this.#context = context
  }

  isListedIn(instance: Instance): boolean {
    return instance.entries(this.#type.list).some((entry) => isOf(this.#resource, entry))
  }

  refuse({ stored }: Instance, message: string, more?: Partial<Trouble>): void {
    this.report.failed.push({ instance: keyOf(stored.metadata), message, ...more })
  }

  withhold({ stored: { metadata } }: Instance, why: string): void {
    const message = `it is not sent values from Secrets, since ${why}. Or list ${metadata.namespace} in spec.shareSecretsWith`
    this.report.strangers.push({ instance: keyOf(metadata), message, isWithheld: true })
    recheckPermissions(this.#context)
  }

  /** Only those in trouble are asked about, since each question is one to the API server. */
  async setStrangersAside(instances: Instance[], strangeness: SelectedInstances['strangeness']): Promise<void> {
    const { failed, unready, strangers, placed } = this.report
    if (placed.length === 0) return
    for (const troubles of [failed, unready]) {
      for (const trouble of [...troubles]) {
        const instance = instances.find(({ stored }) => keyOf(stored.metadata) === trouble.instance)
        if (instance && (await strangeness?.(instance, [])))
          strangers.push(...troubles.splice(troubles.indexOf(trouble), 1))
      }
    }
  }

  withdrawFrom(instance: Instance): void {
    this.visit(instance, {
      input: 'withdrawn',
      run: (where, attempt) => withdraw(this.#type, where, attempt),
    })
  }

  visit(instance: Instance, { input, bytes = 0, repeatMs, awaited, run }: Visit<T, Note>): void {
    const context = this.#context
    const { uid = '' } = instance.stored.metadata
    const brief = inBrief(instance)
    const session = context.receive(SESSIONS, uid)
    if (!session) {
      this.#passOver(instance)
      return
    }
    const result = context.effect<Placement<Note>>({
      id: `content ${uid}`,
      lane: LARGE_LANES.find(({ above }) => bytes > above) ?? { name: `Grafana ${uid}`, width: LANE_WIDTH },
      input: [session.id, input],
      repeatMs,
      run: (attempt) => run({ resource: this.#resource, instance: brief, session, context }, attempt),
    })
    this.report.isPending ||= result.state === 'pending'
    if (result.state === 'failed') {
      const { error: cause } = result
      const waiting = { instance: keyOf(instance.stored.metadata), message: `${awaited} is not there yet`, cause }
      if (awaited) this.report.unready.push(waiting)
      else this.refuse(instance, truncate(cause.message, MAX_MESSAGE_BYTES), { isOutage: isOutage(cause), cause })
    }
    if (result.state !== 'done') return
    for (const { path = [], message, reason } of result.value.warnings) context.warn(path, message, reason)
    const ignored = [...new Set(result.value.ignored)].join(' and ')
    if (ignored) this.refuse(instance, `Grafana has accepted it, but has not stored its ${ignored} as declared`)
    else if (result.value.identity !== undefined)
      this.report.placed.push({ ...result.value, instance: keyOf(instance.stored.metadata) })
  }

  #passOver(instance: Instance): void {
    const { state, stored, message = 'it is not ready' } = instance
    // The instance's own reconcile is about to offer a session, or to say why it cannot.
    const isUndecided = state === 'unknown' || state === 'ready'
    this.report.isPending ||= isUndecided
    // Whatever is wrong with the instance, it is not this resource that needs correcting.
    const trouble = { instance: keyOf(stored.metadata), message, isOutage: true }
    if (isUndecided) this.#context.report({ severity: 'pending', reason: 'InstanceNotReady', message })
    else if (state === 'failed' && this.isListedIn(instance)) this.report.failed.push(trouble)
    else this.report.unready.push(trouble)
  }
}

function inBrief({ entries: _, stored, ...facts }: Instance): InstanceInBrief {
  const fields = Object.entries((stored as Resource).status ?? {})
  const status = Object.fromEntries(fields.filter(([name, value]) => name === 'conditions' || !Array.isArray(value)))
  return { ...facts, stored: { ...stored, status } as Resource }
}

/** It goes into the status. A secret cannot be guessed from it without the UID of its Secret. */
function hashOf({ wanted, secrets = [] }: Declared<unknown>): string {
  return sha256(JSON.stringify([secrets.map(({ holder }) => holder), wanted]))
}

/** Grafana quotes a value that it finds fault with. */
function redacted(error: unknown, secrets: Value[]): unknown {
  const message = withoutSecrets(messageOf(error), secrets)
  return message === messageOf(error) ? error : new Error(message, { cause: error })
}
