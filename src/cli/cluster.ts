import type { Command } from 'commander'
import { Client } from '../kube/client.ts'
import { type ConnectOptions, connect } from '../kube/connect.ts'
import { ApiError, messageOf } from '../kube/errors.ts'
import type { Program } from './program.ts'

export function addConnectionFlags(command: Command): void {
  command
    .option('--kubeconfig <file>', "default: KUBECONFIG, the pod's ServiceAccount, ~/.kube/config")
    .option('--context <name>', 'default: the current context')
}

/** Lends a client for the user's cluster, and names the server if that cannot be reached. */
export async function withClient<T>(
  { name }: Program,
  flags: ConnectOptions,
  use: (client: Client) => Promise<T>,
): Promise<T> {
  const client = new Client({ ...(await connect(flags, process.env)), program: name })
  try {
    return await use(client)
  } catch (cause) {
    if (cause instanceof ApiError || !(cause as NodeJS.ErrnoException).code) throw cause
    throw new Error(`cannot reach ${client.connection.server}: ${messageOf(cause)}`, { cause })
  } finally {
    await client.close()
  }
}
