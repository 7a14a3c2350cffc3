import { once } from 'node:events'
import type { Server } from 'node:http'
import { messageOf } from '../kube/errors.ts'

export interface Address {
  /** Absent means every interface. */
  host?: string
  port: number
}

export async function listen(server: Server, address: Address, purpose: string): Promise<void> {
  await once(server.listen(address), 'listening').catch((cause: unknown) => {
    throw new Error(`cannot serve ${purpose}: ${messageOf(cause)}`, { cause })
  })
}

const DRAIN_MS = 5000

/** Lets the requests under way finish, for a few seconds at most. */
export async function close(server: Server): Promise<void> {
  const deadline = setTimeout(() => server.closeAllConnections(), DRAIN_MS)
  await new Promise((resolve) => server.close(resolve))
  clearTimeout(deadline)
}
