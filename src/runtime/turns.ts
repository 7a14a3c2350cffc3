/** The event loop, as something that namespaces share. */
import { FairLine, namespaceOf } from './fair-line.ts'

/** After a step that took longer, its namespace rests as long. A small change elsewhere needs many short steps in a row. */
const SLOW_MS = 100
const LONGEST_REST_MS = 2000

const line = new FairLine()
const waiting = new Map<string, () => void>()
const resting = new Set<string>()
const isRested = (namespace: string): boolean => !resting.has(namespace)
let tickets = 0
let isServing = false

/**
 * Resolves when it is the namespace's turn on the event loop. Await it before work that can take long without waiting for
 * anything, such as parsing a large document, so that watches, webhooks and other namespaces get in between.
 *
 * @example
 * await turn(resource.metadata.namespace)
 * const model = JSON.parse(text)
 */
export function turn(namespace = ''): Promise<void> {
  return new Promise((resolve) => {
    const ticket = `${namespace}/${tickets++}`
    waiting.set(ticket, resolve)
    line.add(ticket)
    serve()
  })
}

function serve(): void {
  if (isServing) return
  isServing = true
  let grant: { namespace: string; startedAt: number; cpu: NodeJS.CpuUsage } | undefined
  // Node runs all that the first of these sets off before it runs the second, and looks for I/O only after both.
  setImmediate(() => {
    const ticket = line.take(() => true, isRested)
    if (ticket === undefined) return
    grant = { namespace: namespaceOf(ticket), startedAt: performance.now(), cpu: process.cpuUsage() }
    waiting.get(ticket)?.()
    waiting.delete(ticket)
  })
  setImmediate(() => {
    isServing = false
    if (grant && performance.now() - grant.startedAt > SLOW_MS) rest(grant.namespace, grant.cpu)
    if (line.hasAny(isRested)) serve()
  })
}

/** By the time of the processor, since a step is not to blame for a machine that is busy. */
function rest(namespace: string, since: NodeJS.CpuUsage): void {
  const usedMs = process.cpuUsage(since).user / 1000
  if (usedMs <= SLOW_MS) return
  resting.add(namespace)
  setTimeout(
    () => {
      resting.delete(namespace)
      serve()
    },
    Math.min(usedMs, LONGEST_REST_MS),
  )
}
