/** Why Loki would not take a query, a template or a regular expression. */
export class Refusal extends Error {
  /** The offset of the mistake in the text, where that is known. */
  at?: number
}

export function refuse(problem: string, at?: number): never {
  throw Object.assign(new Refusal(problem), { at })
}

/** What `read` gives, or the Refusal that it throws. */
export function attempt<T>(read: () => T): T | Refusal {
  try {
    return read()
  } catch (error) {
    if (error instanceof Refusal) return error
    throw error
  }
}

/** What a sticky pattern matches at this offset. */
export function matchAt(pattern: RegExp, text: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at
  return pattern.exec(text)
}
