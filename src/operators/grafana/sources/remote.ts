import { createHmac } from 'node:crypto'
import type { Path } from 'keelson/kube'
import type { Value } from '../values.ts'
import type { OnAnswer } from './download.ts'

/** A model that has yet to be downloaded. */
export interface Remote {
  /** For `status.contentUrl`. It contains no password. */
  url: string
  host: string
  /** The field that names the source. */
  path: Path
  /** JSON that changes when the source or its credentials do. Credentials cannot be guessed from it. */
  key: unknown
  /** Whether it names whatever is newest, as a tag does, so that a copy should not be kept for ever. */
  floating: boolean
  /** Gives the raw text. Its errors are fit for a status, and any of them may be temporary. */
  fetch(signal: AbortSignal, onAnswer?: OnAnswer): Promise<string>
}

export function fingerprint(secret: Value | undefined): string | null {
  return secret ? createHmac('sha256', secret.holder).update(secret.bytes).digest('hex') : null
}
