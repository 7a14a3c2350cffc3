/** The API server stores JSON that is nested 10,000 deep, which would overflow the stack of whatever walks it. */
import type { Path } from './json.ts'
import { parseJson } from './large-integers.ts'

export const MAX_DEPTH = 200

/** Far enough past the limit that what has been cut is still over it, wherever in an answer it sits. */
const CUT_DEPTH = MAX_DEPTH + 56

/** Parses JSON from the cluster, without what is nested far past the limit. Any code can then recurse into the result. */
export function parseShallow<T>(text: string): T {
  const value = parseJson<T>(text)
  if (opened(text, '{', '}') + opened(text, '[', ']') >= CUT_DEPTH) cut(value, CUT_DEPTH)
  return value
}

/** How many of these brackets have something in them, up to the limit. Few objects have so many that a walk is needed. */
function opened(text: string, opening: string, closing: string): number {
  let count = 0
  for (let at = text.indexOf(opening); at !== -1 && count < CUT_DEPTH; at = text.indexOf(opening, at + 1)) {
    if (text[at + 1] !== closing) count++
  }
  return count
}

function cut(value: unknown, levels: number): void {
  if (typeof value !== 'object' || value === null) return
  const parent = value as Record<string, unknown>
  for (const key in parent) {
    if (levels === 0) delete parent[key]
    else cut(parent[key], levels - 1)
  }
}

/** The way to the first list or map that is nested past the limit, if there is one. */
export function pathPastLimit(value: unknown, levels = MAX_DEPTH): Path | undefined {
  if (typeof value !== 'object' || value === null) return undefined
  if (levels === 0) return []
  for (const [step, item] of Array.isArray(value) ? value.entries() : Object.entries(value)) {
    const below = pathPastLimit(item, levels - 1)
    if (below) return [step, ...below]
  }
  return undefined
}
