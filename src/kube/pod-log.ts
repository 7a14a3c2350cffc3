import { collectionPath } from './client.ts'
import type { Connection } from './connection.ts'
import { Pod } from './kinds.ts'
import type { ObjectName } from './objects.ts'
import { Transport } from './transport.ts'

/** Which part of a pod's log to read. */
export interface LogOptions {
  container?: string
  /** That of the container's run before this one. */
  previous?: boolean
  tailLines: number
  signal: AbortSignal
}

/**
 * The end of a pod's log. It needs `get` on `pods/log`, and takes a connection of its own, since a kubelet may hang.
 *
 * @example const log = context.connection && (await podLog(context.connection, { name }, { tailLines: 50, signal: AbortSignal.timeout(5000) }))
 */
export async function podLog(
  connection: Connection,
  pod: ObjectName,
  { signal, ...query }: LogOptions,
): Promise<string> {
  const transport = new Transport(connection)
  const path = `${collectionPath(Pod, pod.namespace)}/${encodeURIComponent(pod.name)}/log`
  return transport.text({ method: 'GET', path, query, accept: '*/*', signal }).finally(() => transport.close())
}
