import { DEFAULT_CA_KEY } from '../ca.ts'
import type { Component } from '../components.ts'
import { combine, mounted, type PodPart, rollOn } from '../pod-parts.ts'
import type { Protocol, Stack } from '../stack.ts'
import { type Certificates, caBundleName } from './certificates.ts'

const CA_DIR = '/var/run/ca'
export const CA_FILE = `${CA_DIR}/${DEFAULT_CA_KEY}`

/** Where a pod finds the pair that it both serves and calls with. */
export function tlsFiles(protocol: Protocol): { dir: string; cert: string; key: string } {
  const dir = `/var/run/tls/${protocol}/server`
  return { dir, cert: `${dir}/tls.crt`, key: `${dir}/tls.key` }
}

export function tlsPodPart(stack: Stack, component: Component, certificates: Certificates): PodPart | undefined {
  const protocols = stack.encryptedProtocols
  if (protocols.length === 0) return undefined
  const secretFor = (protocol: Protocol): string => stack.child(component, protocol)
  return combine(
    ...protocols.map((protocol) =>
      mounted(secretFor(protocol), tlsFiles(protocol).dir, { secret: { secretName: secretFor(protocol) } }),
    ),
    mounted(caBundleName(stack), CA_DIR, { configMap: { name: caBundleName(stack) } }),
    rollOn('certificates-hash', certificates.hashOf(...protocols.map(secretFor))),
  )
}
