import { createHash } from 'node:crypto'
import { dig } from 'keelson/kube'
import { decodeFile } from '../../sources/text.ts'
import type { LegacyDashboard } from '../api/content.ts'

/**
 * The uid that links to this dashboard use. Only a model in the resource itself has a say, so that of a download does
 * not. Version 3 let Grafana choose, and kept the choice in the status.
 */
export function dashboardUid(dashboard: LegacyDashboard): string {
  return declaredUid(dashboard) ?? derivedUid(dashboard.metadata.namespace ?? '', dashboard.metadata.name)
}

export function declaredUid({ spec, status }: LegacyDashboard): string | undefined {
  const uid = dig(inlineModel(spec), 'uid')
  return (typeof uid === 'string' && uid) || status?.uid || undefined
}

export function derivedUid(namespace: string, name: string): string {
  return createHash('sha1')
    .update(namespace + name)
    .digest('hex')
}

/** What is wrong with a model is reported where it is read for its content. */
function inlineModel({ json = '', gzipJson }: LegacyDashboard['spec']): unknown {
  try {
    return JSON.parse(decodeFile(gzipJson ? Buffer.from(gzipJson, 'base64') : Buffer.from(json)))
  } catch {
    return undefined
  }
}
