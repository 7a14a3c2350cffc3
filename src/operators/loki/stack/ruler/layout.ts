/**
 * Loki wants a folder for each tenant, and only the list of keys in a pod's volume can make one. A change of that list
 * restarts the ruler. So the live list stays for as long as the rules fit into it: a resource that came later shares a
 * file of its tenant, and one that has gone leaves its file empty.
 */

import { compareText } from 'keelson/kube'
import { sha1 } from '../pod-parts.ts'
import { MAX_SHARD_BYTES, type RuleFile, sizeOf } from './files.ts'

/** A key of a ConfigMap that the ruler sees as a file of a tenant. */
export interface Slot {
  shard: number
  tenant: string
  key: string
}

export interface Layout {
  shards: number
  slots: Slot[]
  /** Whether a key may be absent. Not so in the pods of the Go operator and of earlier releases. */
  optional?: boolean
}

export interface Arrangement extends Layout {
  placed: Map<RuleFile, Slot>
}

/** Where a resource's rules are now, and how large they are there. */
type Running = Map<string, Pick<Slot, 'shard' | 'key'> & { text: string }>

/** @param tenants those that get a folder beside the files' own, if the list has to change */
export function arrange(files: RuleFile[], live: Layout | undefined, running: Running, tenants: string[]): Arrangement {
  const sorted = files.toSorted((a, b) => compareText(a.tenant, b.tenant) || compareText(a.name, b.name))
  const slotsOf = new Map<string, Slot[]>()
  for (const slot of live?.slots ?? []) slotsOf.set(slot.tenant, [...(slotsOf.get(slot.tenant) ?? []), slot])

  // Loki forgets how long the alerts of a group that moves have been pending, so only a file that has grown gives way.
  const stayers = sorted.flatMap((file) => {
    const { shard, key, text = '' } = running.get(file.name) ?? {}
    const slot = slotsOf.get(file.tenant)?.find((slot) => slot.key === key && slot.shard === shard)
    return slot ? [{ file, slot, growth: Math.max(0, textIn(slot, file).length - text.length) }] : []
  })
  stayers.sort((a, b) => a.growth - b.growth)

  const within = new Packing()
  for (const { file, slot } of stayers) within.put(file, slot)
  const fits = sorted.every((file) => {
    const rank = (slot: Slot): number => (slot.key === file.name ? 0 : isSpare(slot) ? 1 : 2)
    const candidates = (): Slot[] => (slotsOf.get(file.tenant) ?? []).toSorted((a, b) => rank(a) - rank(b))
    return within.placed.has(file) || candidates().some((slot) => within.put(file, slot))
  })
  if (live && fits) return { ...live, placed: within.placed }

  // What can stay does, since pods with the old list run until the rollout has reached them.
  const afresh = new Packing()
  for (const { file, slot } of stayers) if (slot.key === file.name || isSpare(slot)) afresh.put(file, slot)
  for (const file of sorted.filter((file) => !afresh.placed.has(file))) {
    let shard = 0
    while (!afresh.put(file, { shard, tenant: file.tenant, key: file.name })) shard++
  }
  const last = Math.max(0, afresh.bytes.length - 1)
  const roomy = (afresh.bytes[last] ?? 0) > MAX_SHARD_BYTES / 2 ? last + 1 : last
  const spares = [...tenants, ...slotsOf.keys(), ...files.map(({ tenant }) => tenant)].map((tenant) => ({
    shard: roomy,
    tenant,
    key: `added-${roomy}-${sha1(tenant).slice(0, 10)}.yaml`,
  }))
  const slots = new Map([...spares, ...afresh.placed.values()].map((slot) => [slot.key, slot]))
  return { shards: roomy + 1, slots: [...slots.values()], optional: true, placed: afresh.placed }
}

function isSpare({ key }: Slot): boolean {
  return /^added-\d+-[\da-f]{10}\.yaml$/.test(key)
}

/** A resource's part of a slot's text. */
export function textIn({ key }: Slot, { name, text, section }: RuleFile): string {
  return key === name ? text : section
}

class Packing {
  readonly placed = new Map<RuleFile, Slot>()
  /** In use, by shard. */
  readonly bytes: number[] = []

  put(file: RuleFile, slot: Slot): boolean {
    const bytes = (this.bytes[slot.shard] ?? 0) + sizeOf({ name: slot.key, text: textIn(slot, file) })
    if (bytes > MAX_SHARD_BYTES) return false
    this.bytes[slot.shard] = bytes
    this.placed.set(file, slot)
    return true
  }
}
