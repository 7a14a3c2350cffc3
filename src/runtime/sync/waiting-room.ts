/** Seats for all, and those that a group has however many the others have taken. */
const SEATS = { all: 512, sure: 8 }

interface Group<T> {
  name: string
  seated: Set<T>
  outside: Set<T>
}

/**
 * An effect that waits in its lane keeps its whole reconcile in memory. So only so many may, and the others wait outside
 * with nothing kept. One of those is called in when a seat comes free, and its next reconcile takes that.
 */
export class WaitingRoom<T> {
  readonly #groups = new Map<string, Group<T>>()
  readonly #groupOf = new Map<T, Group<T>>()
  readonly #callIn: (member: T) => void
  readonly #seats: typeof SEATS
  #seated = 0

  constructor(callIn: (member: T) => void, seats = SEATS) {
    this.#callIn = callIn
    this.#seats = seats
  }

  /** Whether the member has a seat. */
  enter(member: T, name: string): boolean {
    const earlier = this.#groupOf.get(member)
    if (earlier?.seated.has(member)) return true
    if (earlier?.name === name) return false
    this.leave(member)
    const group = this.#groups.get(name) ?? { name, seated: new Set(), outside: new Set() }
    this.#groups.set(name, group)
    this.#groupOf.set(member, group)
    const hasSeat = group.outside.size === 0 && this.#hasRoom(group)
    if (hasSeat) this.#seat(member, group)
    else group.outside.add(member)
    return hasSeat
  }

  leave(member: T): void {
    const group = this.#groupOf.get(member)
    if (!group) return
    this.#groupOf.delete(member)
    group.outside.delete(member)
    if (group.seated.delete(member)) this.#seated--
    for (const next of group.outside) {
      if (!this.#hasRoom(group)) break
      group.outside.delete(next)
      this.#seat(next, group)
      this.#callIn(next)
    }
    if (group.seated.size === 0) this.#groups.delete(group.name)
  }

  #hasRoom({ seated }: Group<T>): boolean {
    return seated.size < this.#seats.sure || this.#seated < this.#seats.all
  }

  #seat(member: T, { seated }: Group<T>): void {
    seated.add(member)
    this.#seated++
  }
}
