import { setTimeout } from 'node:timers/promises'
import type { Resource } from 'keelson'
import type { Amendment, Self } from 'keelson/advanced'
import { keyOf, type ObjectName, sameJson } from 'keelson/kube'

/** Says that an object in Grafana belongs to a resource. */
export interface Entry {
  namespace: string
  name: string
  identity: string
}

export type ListName =
  | 'alertRuleGroups'
  | 'contactPoints'
  | 'dashboards'
  | 'datasources'
  | 'folders'
  | 'libraryPanels'
  | 'manifests'
  | 'muteTimings'
  | 'notificationPolicy'
  | 'notificationTemplates'
  | 'serviceaccounts'

/** Where a kind of instance keeps its lists. */
export interface LedgerFormat<I extends Resource = Resource> {
  read(instance: I, list: ListName): Entry[]
  write(instance: I, list: ListName, entries: Entry[]): Amendment
}

interface Change {
  edit(entries: Entry[]): Entry[]
  resolve(): void
  reject(error: unknown): void
}

interface Index {
  entries: Entry[]
  byResource: Map<string, Entry[]>
  byIdentity: Map<string, Entry[]>
}

/** After one write, further changes are gathered for this long, so that a burst of resources costs a few writes. */
const GATHER_MS = 100

/**
 * What is ours in one Grafana, kept on the instance's resource. An entry is stored before its object is written and
 * dropped after that is removed, so a crash can leave an entry too many but never an object that nobody will remove.
 */
export class Ledger {
  readonly #self: Self
  readonly #format: LedgerFormat
  /** Of each list's latest version, since each of thousands of resources looks for its own there. */
  readonly #indexes = new Map<ListName, Index>()
  readonly #waiting = new Map<ListName, Change[]>()

  constructor(self: Self, format: LedgerFormat) {
    this.#self = self
    this.#format = format
  }

  entries(list: ListName): Entry[] {
    return this.#format.read(this.#self.latest(), list)
  }

  entriesOf(list: ListName, resource: ObjectName): Entry[] {
    return this.#indexOf(list).byResource.get(keyOf(resource)) ?? []
  }

  entriesFor(list: ListName, identity: string): Entry[] {
    return this.#indexOf(list).byIdentity.get(identity) ?? []
  }

  /** Resolves once the result is stored. `edit` may be called several times, and refuses by throwing. */
  async change(list: ListName, edit: Change['edit']): Promise<void> {
    const entries = this.entries(list)
    if (isSame(edit(entries), entries)) return
    return new Promise((resolve, reject) => {
      const waiting = this.#waiting.get(list)
      if (waiting) waiting.push({ edit, resolve, reject })
      else void this.#drain(list, [{ edit, resolve, reject }])
    })
  }

  #indexOf(list: ListName): Index {
    const [entries, known] = [this.entries(list), this.#indexes.get(list)]
    if (known?.entries === entries) return known
    const index = { entries, byResource: grouped(entries, keyOf), byIdentity: grouped(entries, (one) => one.identity) }
    this.#indexes.set(list, index)
    return index
  }

  async #drain(list: ListName, waiting: Change[]): Promise<void> {
    this.#waiting.set(list, waiting)
    while (waiting.length > 0) {
      await this.#store(list, waiting.splice(0))
      await setTimeout(GATHER_MS)
    }
    this.#waiting.delete(list)
  }

  async #store(list: ListName, changes: Change[]): Promise<void> {
    const refusals = new Map<Change, unknown>()
    const editAll = (instance: Resource): Amendment | undefined => {
      const before = this.#format.read(instance, list)
      refusals.clear()
      const after = changes.reduce((entries, change) => {
        try {
          return change.edit(entries)
        } catch (error) {
          refusals.set(change, error)
          return entries
        }
      }, before)
      return isSame(after, before) ? undefined : this.#format.write(instance, list, after)
    }
    await this.#self.amend(editAll).catch((error: unknown) => {
      for (const change of changes) refusals.set(change, error)
    })
    for (const change of changes) refusals.has(change) ? change.reject(refusals.get(change)) : change.resolve()
  }
}

function grouped(entries: Entry[], by: (entry: Entry) => string): Map<string, Entry[]> {
  const groups = new Map<string, Entry[]>()
  for (const entry of entries) {
    const group = groups.get(by(entry))
    if (group) group.push(entry)
    else groups.set(by(entry), [entry])
  }
  return groups
}

function isSame(a: Entry[], b: Entry[]): boolean {
  return a.length === b.length && a.every((entry, index) => entry === b[index] || sameJson(entry, b[index]))
}

/** As the Go operator writes it. An identity may contain slashes. */
export function formatEntry({ namespace, name, identity }: Entry): string {
  return `${namespace}/${name}/${identity}`
}

export function parseEntry(text: string): Entry {
  const [namespace = '', name = '', ...identity] = text.split('/')
  return { namespace, name, identity: identity.join('/') }
}
