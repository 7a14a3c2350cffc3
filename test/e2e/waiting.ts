import { eventually as repeat } from '../support/eventually.ts'

/** Real pods take minutes, and a look costs a request. */
export function eventually(check, { minutes = 5 } = {}) {
  return repeat(check, { timeoutMs: minutes * 60_000, intervalMs: 1000 })
}
