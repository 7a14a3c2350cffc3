import type { LookupFunction } from 'node:net'
import { proxyFor } from 'keelson/kube'
import { ForbiddenAddress } from './addresses.ts'

const LOOKUP_MS = 2000

/** The proxy that the operator's environment chooses. */
export function httpProxyFor(url: URL): URL | undefined {
  const setting = proxyFor(url, process.env)
  if (!setting) return undefined
  if (/^https?:/i.test(setting) && URL.canParse(setting)) return new URL(setting)
  throw new Error("the operator's proxy setting is not an http or https URL")
}

/**
 * A proxy resolves names itself, so the address that it connects to cannot be checked. This refuses a name that is
 * forbidden as we resolve it. One that we cannot resolve passes, since behind a proxy that may be true of every name.
 */
export function screenName(hostname: string, guardedLookup: LookupFunction): Promise<void> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(resolve, LOOKUP_MS)
    guardedLookup(hostname, { all: true }, (error) => {
      clearTimeout(timer)
      if (error instanceof ForbiddenAddress) reject(error)
      else resolve()
    })
  })
}
