import type { Client } from '../../kube/client.ts'
import type { Pod } from '../../kube/kinds.ts'
import { podLog } from '../../kube/pod-log.ts'
import { truncate } from '../../runtime/api/conditions.ts'
import { containersOf } from '../../runtime/health/pods.ts'

const READ_LINES = 50
const SHOWN_LINES = 3
const MAX_LINE_BYTES = 400
/** The kubelet of a lost node never answers. */
const DEADLINE_MS = 3000

/** The last error lines of a pod's crashing container. They are read with the user's own permissions, and never stored. */
export type CrashLogs = (pod: Pod) => Promise<string[]>

/** Each crash is read once. */
export function crashLogs(client: Client): CrashLogs {
  const known = new Map<string, Promise<string[]>>()
  return (pod) => {
    const [container] = containersOf(pod).toSorted((a, b) => b.restartCount - a.restartCount)
    if (!container) return Promise.resolve([])
    const { name, restartCount, state, lastState } = container
    const key = `${pod.metadata.uid} ${name} ${restartCount}`
    const part = { container: name, previous: !state?.terminated, tailLines: READ_LINES }
    const lines =
      known.get(key) ??
      podLog(client.connection, pod.metadata, { ...part, signal: AbortSignal.timeout(DEADLINE_MS) })
        // Whoever may not read logs still sees the container's termination message in the pod.
        .catch(() => (state?.terminated ?? lastState?.terminated)?.message ?? '')
        .then(lastErrors)
    known.set(key, lines)
    return lines
  }
}

/**
 * A stack trace often follows the line that matters, so lines that speak of an error are preferred. One that ends in a
 * colon has its cause in the next.
 */
export function lastErrors(log: string): string[] {
  const lines = log.split('\n').flatMap((line) => line.trimEnd() || [])
  const isError = (line = ''): boolean =>
    /error|fatal|panic|exception|fail|invalid|cannot/i.test(line) && !/^\s/.test(line)
  const errors = lines.filter(
    (line, index) => isError(line) || (isError(lines[index - 1]) && lines[index - 1]?.endsWith(':')),
  )
  return (errors.length > 0 ? errors : lines).slice(-SHOWN_LINES).map((line) => truncate(line.trim(), MAX_LINE_BYTES))
}
