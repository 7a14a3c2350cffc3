import { Secret } from './kinds.ts'
import type { StringMap } from './objects.ts'
import { isKind, type KubeObject } from './objects.ts'

/**
 * Secret data, and a ConfigMap's `binaryData`, as the wire carries it.
 *
 * @example encodeData({ user: 'ada' }) // { user: 'YWRh' }
 */
export function encodeData(values: StringMap): StringMap {
  return transcode(values, 'utf8', 'base64')
}

/**
 * A Secret's `data` as text.
 *
 * @example decodeData({ user: 'YWRh' }) // { user: 'ada' }
 */
export function decodeData(data: StringMap = {}): StringMap {
  return transcode(data, 'base64', 'utf8')
}

function transcode(map: StringMap, from: BufferEncoding, to: BufferEncoding): StringMap {
  return Object.fromEntries(
    Object.entries(map).map(([key, value]) => [key, Buffer.from(String(value ?? ''), from).toString(to)]),
  )
}

/**
 * A Secret as the server stores it. Applied as `stringData`, its keys would have no owner, and could never be removed.
 *
 * @example const stored = withEncodedData(make(Secret, { name }, { stringData: { user: 'ada' } }))
 */
export function withEncodedData(object: KubeObject): KubeObject {
  if (!isKind(Secret, object) || !object.stringData) return object
  const { stringData, ...secret } = object
  return { ...secret, data: { ...secret.data, ...encodeData(stringData) } } as KubeObject
}
