export type Release = () => void

export const NOTHING_HELD: Release = () => {}

/** A namespace has this much of its share even when the others have taken the total. */
const SURE_PART = 1 / 16

/** Bytes of memory that namespaces share. None can use them up, or keep another from having some. */
export class Allowance {
  readonly #total: number
  readonly #share: number
  readonly #held = new Map<string, number>()
  #used = 0

  constructor({ total, share }: { total: number; share: number }) {
    this.#total = total
    this.#share = share
  }

  /**
   * Whether the namespace may take more. It may then take any amount, so that nothing is too large ever to fit.
   *
   * @param adjusted what to add to its holdings before they are judged
   */
  hasRoom(namespace: string, adjusted = 0): boolean {
    const held = (this.#held.get(namespace) ?? 0) + adjusted
    return held <= this.#share * SURE_PART || (held < this.#share && this.#used + adjusted < this.#total)
  }

  /** Takes the bytes, with room or without. */
  take(namespace: string, bytes: number): Release {
    let held = bytes
    this.#add(namespace, held)
    return () => {
      this.#add(namespace, -held)
      held = 0
    }
  }

  #add(namespace: string, bytes: number): void {
    const held = (this.#held.get(namespace) ?? 0) + bytes
    if (held > 0) this.#held.set(namespace, held)
    else this.#held.delete(namespace)
    this.#used += bytes
  }
}
