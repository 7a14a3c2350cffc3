import { randomBytes } from 'node:crypto'
import { compareText, digestOf } from '../../../kube/json.ts'
import { refuse } from './call.ts'

export const ORG_ID = 1
const MAX_UID_LENGTH = 40

/** The uid that the client chose, if it is valid, or a new one if it chose none. */
export function uidOrNew(uid: string): string {
  if (!/^[\w-]*$/.test(uid)) refuse(400, 'uid contains illegal characters')
  if (uid.length > MAX_UID_LENGTH) refuse(400, `uid too long, max ${MAX_UID_LENGTH} characters`)
  return uid || randomBytes(7).toString('hex')
}

export function slugOf(title: string): string {
  return (title.toLowerCase().match(/[a-z0-9]+/g) ?? []).join('-')
}

/** The `version` of alerting objects, which follows their content. */
export function fingerprint(content: unknown): string {
  return digestOf(content).slice(0, 16)
}

export function sortedBy<T>(items: Iterable<T>, key: (item: T) => string): T[] {
  return [...items].sort((a, b) => compareText(key(a).toLowerCase(), key(b).toLowerCase()))
}

export function now(): string {
  return timeAt(Date.now())
}

export function timeAt(ms: number): string {
  return new Date(ms).toISOString().replace(/\.\d+/, '')
}
