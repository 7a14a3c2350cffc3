import type { Findings, Resource, SyncContext } from 'keelson'
import type { KubeObject } from 'keelson/kube'
import type { Api } from '../client/api.ts'
import type { Entry, ListName } from '../session/ledger.ts'
import type { Session } from '../session/session.ts'
import type { Value } from '../values.ts'

/**
 * One kind of thing that Grafana stores. It says what to send and how to compare, and `sync.ts` does the rest: choosing
 * instances, keeping their ledgers, repeating, retrying and removing.
 *
 * `Wanted` is JSON, and contains all that `place` depends on. `Note` is what `place` finds out for the status.
 */
export interface ContentType<T extends Resource = Resource, Wanted = unknown, Note = unknown> {
  list: ListName
  /** An instance takes only one, whatever its identity. */
  single?: boolean
  /** What the resource asks for, in every instance alike. Undefined means that an effect has yet to tell. */
  declare(resource: T, context: SyncContext<T>): Declared<Wanted> | undefined | Promise<Declared<Wanted> | undefined>
  /** What `place` also needs to know of an instance. A change to it causes a sync. */
  dependsOn?(wanted: NoInfer<Wanted>, instance: Instance): unknown
  /** Names what another resource has yet to make in an instance. Until then, a failure there is only a wait. */
  awaits?(resource: T, context: SyncContext<T>): Promise<(instance: Instance) => string | undefined>
  /** What the object is known by in this instance. If that changes, the earlier object is removed once `place` has stored the new one. */
  identify(wanted: Wanted, site: Site<T>): string | Promise<string>
  /** The identities that are this resource's, given what the ledger lists for it. For where the Go operator lists others. */
  recognize?(listed: string[], site: Site<T>): string[]
  /** Brings Grafana in line, by `site.converge`. */
  place(identity: string, wanted: Wanted, site: Site<T>): Promise<Note>
  /** Has no `Wanted`, since a resource that is being deleted may not be valid. */
  remove(identity: string, site: Site<T>): Promise<void>
}

export interface Declared<Wanted> {
  wanted: Wanted
  /** How large it is when it is sent, if that can be much more than its resource. */
  bytes?: number
  /** The values in it that came from Secrets. They are kept out of messages. */
  secrets?: Value[]
  /** Whether it asks for plugins, which only an instance that we run can get. */
  needsPlugins?: boolean
  /** Status fields that do not depend on an instance. */
  status?: object
}

/** A Grafana resource of any kind, as content sees it. */
export interface Instance {
  stored: KubeObject
  /** What its status last said. `unknown` is before the first. */
  state: 'unknown' | 'ready' | 'starting' | 'failed'
  /** Why it is not ready. */
  message?: string
  external: boolean
  homeDashboardUid?: string
  tenantNamespace: string
  entries(list: ListName): Entry[]
}

/** Without its ledger. An effect may wait long, and each would keep another version of that in memory. */
export type InstanceInBrief = Omit<Instance, 'entries'>

/** One resource in one instance, for one attempt. */
export interface Site<T extends Resource = Resource> {
  /** During a deletion it is as stored, and may not fit its schema. */
  resource: T
  instance: InstanceInBrief
  session: Session
  api: Api
  signal: AbortSignal
  assertLeading(): void
  /** Asks for another attempt straight after this one. */
  repeatNow(): void
  /** Asks for another attempt in a while, and the longer each attempt asks, the later. */
  repeatSoon(): void
  /** The identities that the resource had before. Their objects are still there. */
  obsolete: string[]
  /** Removes those now, for what `place` cannot write beside them. Call it only once their replacement is stored. */
  removeObsolete(): Promise<void>
  /** Those of the context's parts that stay true after the reconcile. */
  context: Pick<SyncContext<T>, 'self' | 'existing'>
  /** Reads, compares, and writes if need be. Resolves to what was read, if it needed no write. */
  converge<Live>(part: Part<Live>): Promise<Live | undefined>
  warn: Findings['warn']
}

export interface Part<Live> {
  /** Tells it from the resource's other parts. */
  name?: string
  /** Undefined if Grafana does not have it. */
  read(): Promise<Live | undefined>
  matches(live: Live): boolean
  write(live: Live | undefined): Promise<unknown>
  /** By name, whether it has what Grafana must not rewrite. Grafana accepts some writes, and ignores them. */
  essentials?(live: Live): Record<string, boolean>
  /** It has values that Grafana never shows again, so it is also written unless those are known to have been sent. */
  sealed?: boolean
}
