import { gunzipSync } from 'node:zlib'
import { InvalidInput } from 'keelson'
import type { Path } from 'keelson/kube'
import { messageOf } from 'keelson/kube'
import { formatBytes } from '../http/errors.ts'

export const MAX_MODEL_BYTES = 32 * 2 ** 20
export const TOO_LARGE = `the model is larger than the limit of ${formatBytes(MAX_MODEL_BYTES)}`

export function unresolvable(path: Path, message: string): InvalidInput {
  return new InvalidInput('InvalidModelResolution', { path, message })
}

export function isGzip(bytes: Buffer): boolean {
  return bytes[0] === 0x1f && bytes[1] === 0x8b
}

export function isOverLimit(error: unknown): boolean {
  return (error as NodeJS.ErrnoException).code === 'ERR_BUFFER_TOO_LARGE'
}

/** The text of a model's file, which may be gzipped, and which Windows tools may have saved as UTF-16. */
export function decodeFile(file: Buffer): string {
  const bytes = isGzip(file) ? gunzip(file) : file
  if (bytes.length > MAX_MODEL_BYTES) throw new Error(TOO_LARGE)
  const encoding = bytes[0] === 0xff ? 'utf-16le' : bytes[0] === 0xfe ? 'utf-16be' : 'utf-8'
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes)
  } catch {
    throw new Error('the model is not UTF-8 text')
  }
}

/** Like `decodeFile`, for bytes that the resource contains or names at `path`. */
export function fileText(file: Buffer, path: Path): string {
  try {
    return decodeFile(file)
  } catch (error) {
    throw unresolvable(path, messageOf(error))
  }
}

export function gunzipText(bytes: Buffer, path: Path): string {
  if (!isGzip(bytes)) throw unresolvable(path, 'is not gzip data. Make it with: gzip -c model.json | base64 -w0')
  return fileText(bytes, path)
}

function gunzip(bytes: Buffer): Buffer {
  try {
    return gunzipSync(bytes, { maxOutputLength: MAX_MODEL_BYTES })
  } catch (error) {
    throw new Error(isOverLimit(error) ? `${TOO_LARGE} when unzipped` : 'the gzip data is damaged or cut short')
  }
}
