/** Remembers what was last made for each of some texts, in a bounded amount of memory. What is asked for often stays. */
export class Recent<V> {
  readonly #maxLength: number
  #young = new Map<string, V>()
  #old = new Map<string, V>()
  #length = 0

  /** @param maxLength of the texts together. A value must not be much larger than its text */
  constructor(maxLength: number) {
    this.#maxLength = maxLength
  }

  get(text: string, make: (text: string) => V): V {
    if (text.length > LONGEST) return make(text)
    const known = this.#young.get(text)
    if (known !== undefined) return known
    // A copy, since a slice would keep all of the text that it was cut from.
    const key = structuredClone(text)
    const value = this.#old.get(key) ?? make(key)
    this.#young.set(key, value)
    this.#length += key.length
    if (this.#length > this.#maxLength / 2) [this.#old, this.#young, this.#length] = [this.#young, new Map(), 0]
    return value
  }
}

/** V8 hashes a longer text by its length alone. */
const LONGEST = 16_000
