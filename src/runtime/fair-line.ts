/** Keys of the form `namespace/name`, each at most once. Namespaces take turns, and within one the oldest key goes first. */
export class FairLine {
  /** In the order of their turns. */
  readonly #namespaces = new Map<string, Set<string>>()
  size = 0

  has(key: string): boolean {
    return this.#namespaces.get(namespaceOf(key))?.has(key) ?? false
  }

  add(key: string): void {
    if (this.has(key)) return
    const namespace = namespaceOf(key)
    this.#namespaces.set(namespace, (this.#namespaces.get(namespace) ?? new Set<string>()).add(key))
    this.size++
  }

  delete(key: string): void {
    const namespace = namespaceOf(key)
    const keys = this.#namespaces.get(namespace)
    if (keys?.delete(key)) this.size--
    if (keys?.size === 0) this.#namespaces.delete(namespace)
  }

  /** Whether a key of the namespace is in the line. */
  hasAnyOf(namespace: string): boolean {
    return this.#namespaces.has(namespace)
  }

  /** Whether a key is in the line whose namespace `mayGo`. */
  hasAny(mayGo: (namespace: string) => boolean): boolean {
    return [...this.#namespaces.keys()].some(mayGo)
  }

  /** Removes the next key that may run, and sends its namespace to the back. */
  take(mayRun: (key: string) => boolean, mayGo: (namespace: string) => boolean = () => true): string | undefined {
    for (const [namespace, keys] of this.#namespaces) {
      if (!mayGo(namespace)) continue
      for (const key of keys) {
        if (!mayRun(key)) continue
        this.delete(key)
        if (this.#namespaces.delete(namespace)) this.#namespaces.set(namespace, keys)
        return key
      }
    }
    return undefined
  }
}

export function namespaceOf(key: string): string {
  return key.slice(0, Math.max(0, key.indexOf('/')))
}
