import { readFile } from 'node:fs/promises'
import { isIPv6 } from 'node:net'
import { join } from 'node:path'
import type { StringMap } from './objects.ts'

export interface Credentials {
  headers: Record<string, string | string[]>
  tls: { ca?: string; cert?: string; key?: string; servername?: string; rejectUnauthorized?: boolean }
}

/** Where the API server is and how to prove who we are. */
export interface Connection {
  server: string
  /** The pod's namespace, or that of the kubeconfig's context. */
  namespace: string
  /** Whether this process runs in a pod of that cluster, and so can reach its Services and pods. */
  isInCluster?: boolean
  proxyUrl?: string
  /** The name under which the server records our requests, fields and Events. Default `keelson`. */
  program?: string
  /** @param refused credentials that just earned a 401, and so must be loaded again however fresh they are */
  credentials(refused?: Credentials): Promise<Credentials>
}

export const KEELSON = 'keelson'

export function programOf({ connection }: { connection: Connection }): string {
  return connection.program ?? KEELSON
}

const SERVICE_ACCOUNT_DIR = '/var/run/secrets/kubernetes.io/serviceaccount'

/** A projected token lives ten minutes at least and is replaced with a fifth of that left. */
const REREAD_MS = 60_000

/** Reloads once a minute and after a 401. Concurrent callers share one load, so a plugin runs once for all of them. */
export function refreshing(load: (afterRefusal: boolean) => Promise<Credentials>): Connection['credentials'] {
  let loaded: { credentials: Credentials; at: number } | undefined
  let loading: Promise<Credentials> | undefined
  return async (refused) => {
    if (loaded && loaded.credentials !== refused && performance.now() - loaded.at < REREAD_MS) return loaded.credentials
    loading ??= load(refused !== undefined)
      .then((credentials) => {
        loaded = { credentials, at: performance.now() }
        return credentials
      })
      .finally(() => {
        loading = undefined
      })
    return loading
  }
}

export function bearer(token: string): StringMap {
  return { Authorization: `Bearer ${token.trim()}` }
}

/**
 * A kubeconfig for another program, with the credentials of this moment. It has to be kept as secret as they are.
 *
 * @example const kubeconfig = context.connection && (await kubeconfigOf(context.connection))
 */
export async function kubeconfigOf({ server, proxyUrl, credentials }: Connection): Promise<string> {
  const { headers, tls } = await credentials()
  const base64 = (text?: string): string | undefined => text && Buffer.from(text).toString('base64')
  const [, scheme, proof = ''] = /^(\w+) (.*)$/.exec(String(headers.Authorization)) ?? []
  const [username, password] = scheme === 'Basic' ? Buffer.from(proof, 'base64').toString().split(/:(.*)/s) : []
  const insecure = tls.rejectUnauthorized === false
  const cluster = {
    server,
    'proxy-url': proxyUrl,
    'tls-server-name': tls.servername,
    'insecure-skip-tls-verify': insecure,
    'certificate-authority-data': insecure ? undefined : base64(tls.ca),
  }
  const user = {
    token: scheme === 'Bearer' ? proof : undefined,
    username,
    password,
    as: headers['Impersonate-User'],
    'as-groups': headers['Impersonate-Group'],
    'client-certificate-data': base64(tls.cert),
    'client-key-data': base64(tls.key),
  }
  const name = KEELSON
  return JSON.stringify({
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name, cluster }],
    users: [{ name, user }],
    contexts: [{ name, context: { cluster: name, user: name } }],
    'current-context': name,
  })
}

export function isInPod(env: NodeJS.ProcessEnv): boolean {
  return Boolean(env.KUBERNETES_SERVICE_HOST && env.KUBERNETES_SERVICE_PORT)
}

export async function podConnection(env: NodeJS.ProcessEnv, dir = SERVICE_ACCOUNT_DIR): Promise<Connection> {
  const read = (file: string): Promise<string> => readFile(join(dir, file), 'utf8')
  const host = env.KUBERNETES_SERVICE_HOST ?? ''
  return {
    server: `https://${isIPv6(host) ? `[${host}]` : host}:${env.KUBERNETES_SERVICE_PORT}`,
    namespace: (await read('namespace')).trim(),
    isInCluster: true,
    credentials: refreshing(async () => ({ headers: bearer(await read('token')), tls: { ca: await read('ca.crt') } })),
  }
}
