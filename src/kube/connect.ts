import { existsSync } from 'node:fs'
import { homedir } from 'node:os'
import { delimiter, join } from 'node:path'
import { type Connection, isInPod, podConnection } from './connection.ts'
import { kubeconfigConnection } from './kubeconfig.ts'
import { proxyFor } from './proxy.ts'

export interface ConnectOptions {
  kubeconfig?: string
  context?: string
}

/**
 * Finds the cluster as controller-runtime does: the given file, `KUBECONFIG`, the pod's ServiceAccount, `~/.kube/config`. A
 * named context is never the pod's own cluster.
 */
export async function connect(options: ConnectOptions, env: NodeJS.ProcessEnv): Promise<Connection> {
  const named = options.kubeconfig ? [options.kubeconfig] : (env.KUBECONFIG ?? '').split(delimiter).filter(Boolean)
  const connection =
    named.length === 0 && !options.context && isInPod(env)
      ? await podConnection(env)
      : await kubeconfigConnection(
          existing(named.length ? named : [join(homedir(), '.kube', 'config')]),
          options.context,
        )
  return { ...connection, proxyUrl: connection.proxyUrl ?? proxyFor(new URL(connection.server), env) }
}

function existing(files: string[]): string[] {
  const found = files.filter((file) => existsSync(file))
  if (found.length > 0) return found
  throw new Error(
    `no kubeconfig at ${files.join(' or ')}. Name one with --kubeconfig or KUBECONFIG, or start a local cluster with the sandbox command`,
  )
}
