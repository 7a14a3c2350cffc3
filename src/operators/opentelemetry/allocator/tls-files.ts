/** How the certificates for mutual TLS get into the pods of either side. */

import { type RenderContext, valuesOf } from 'keelson'
import { parseBundle } from 'keelson/advanced'
import type { KubeObject } from 'keelson/kube'
import type { IVolume, IVolumeMount } from 'kubernetes-models/v1'
import type { Mtls } from '../api/allocator-spec.ts'
import { dnsName } from '../names.ts'

const TLS_DIR = '/tls'
export const TLS_FILES = {
  ca: `${TLS_DIR}/ca.crt`,
  certificate: `${TLS_DIR}/tls.crt`,
  key: `${TLS_DIR}/tls.key`,
}

/** The allocator is the server, and its collector the client. */
export type Side = 'server' | 'client'

export interface TlsFiles {
  volumes: IVolume[]
  mounts: IVolumeMount[]
  /** What a running pod would not read again, and so has to restart for. */
  readOnce: string
}

interface Source {
  kind: 'Secret' | 'ConfigMap'
  name: string
  key: string
  path: string
}

export function isIssued(mtls: Mtls): boolean {
  return mtls.useCertManager !== false
}

export function secretName({ metadata }: KubeObject, side: Side): string {
  return side === 'server' ? dnsName`${metadata.name}-ta-server-cert` : dnsName`${metadata.name}-ta-client-cert`
}

/**
 * The whole Secret as one folder, where the kubelet keeps it fresh. Both programs pick up a renewed certificate from
 * there, but not a new CA, which is the first in `bundle`.
 */
export function issuedFiles(volume: string, secret: string, bundle: string | undefined): TlsFiles {
  return {
    volumes: [{ name: volume, secret: { secretName: secret } }],
    mounts: [{ name: volume, mountPath: TLS_DIR }],
    readOnce: parseBundle(bundle)[0]?.fingerprint256 ?? '',
  }
}

/** The user's certificates, file by file. The kubelet never updates such a mount, so any renewal needs a restart. */
export async function providedFiles(volume: string, mtls: Mtls, side: Side, context: RenderContext): Promise<TlsFiles> {
  const sources = sourcesOf(mtls, side)
  const holderOf = ({ kind, name }: Source): string => `${kind} ${name}`
  const holders = [...new Map(sources.map((source) => [holderOf(source), source])).values()]
  const volumeOf = (source: Source): string =>
    dnsName`${volume}-${String(holders.findIndex((holder) => holderOf(holder) === holderOf(source)))}`

  const certificates: string[] = []
  for (const source of sources) {
    const values = (await valuesOf(context, source.kind, source.name)) ?? context.assume({ [source.key]: '' })
    const text = values?.[source.key]
    if (source.path !== TLS_FILES.key) certificates.push(text ?? '')
    const lack = values ? `${holderOf(source)} has no key ${source.key}` : `there is no ${holderOf(source)}`
    if (text === undefined) context.warn([], `pods cannot use mutual TLS: ${lack}`)
  }
  return {
    volumes: holders.map((holder) => ({
      name: volumeOf(holder),
      ...(holder.kind === 'Secret' ? { secret: { secretName: holder.name } } : { configMap: { name: holder.name } }),
    })),
    mounts: sources.map((source) => ({
      name: volumeOf(source),
      mountPath: source.path,
      subPath: source.key,
      readOnly: true,
    })),
    readOnce: certificates.join(''),
  }
}

function sourcesOf({ tls = {} }: Mtls, side: Side): Source[] {
  const { secret, configMap } = tls.certificateAuthorityCertificate ?? {}
  const pair = tls[`${side}Certificate`]
  const from = (kind: Source['kind'], path: string, reference?: { name: string; key?: string }): Source[] =>
    reference ? [{ kind, path, name: reference.name, key: reference.key || path.slice(TLS_DIR.length + 1) }] : []
  return [
    ...(secret ? from('Secret', TLS_FILES.ca, secret) : from('ConfigMap', TLS_FILES.ca, configMap)),
    ...from('Secret', TLS_FILES.certificate, pair?.certificateSecret),
    ...from('Secret', TLS_FILES.key, pair?.keySecret),
  ]
}
