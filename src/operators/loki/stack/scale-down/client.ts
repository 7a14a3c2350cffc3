import { messageOf } from 'keelson/kube'
import { type Call, call, podUrl } from '../../api/client.ts'
import { PORTS } from '../components.ts'

/** Resolves to the body of a successful answer. */
export type Send = (method: 'GET' | 'POST', path: string) => Promise<string>

export interface Route extends Pick<Call, 'tls' | 'connectTo'> {
  podIp: string
}

/** Talks to one pod, since a Service would pick any. An error's message never has any part of the answer. */
export function sender({ podIp, ...route }: Route, signal: AbortSignal): Send {
  const url = podUrl(route.tls ? 'https:' : 'http:', podIp, PORTS.http)
  return async (method, path) => {
    try {
      const { status, body } = await call(url + path, {
        ...route,
        method,
        headers: { Accept: 'application/json' },
        signal,
      })
      if (status >= 300) throw new Error(`status ${status}`)
      return body
    } catch (cause) {
      throw new Error(`${method} ${path}: ${messageOf(cause)}`, { cause })
    }
  }
}
