import { promisify } from 'node:util'
import { gunzip } from 'node:zlib'
import { formatBytes } from '../../http/errors.ts'
import { isGzip, isOverLimit } from '../text.ts'

const MAX_UNPACKED_BYTES = 64 * 2 ** 20

export function samePath(a: string, b: string): boolean {
  const bare = (path: string): string => path.replace(/^(\.?\/)+/, '')
  return bare(a) === bare(b)
}

/** The regular file at `path` in a layer, if that is a tar archive, gzipped or not. Nothing is written to disk. */
export async function findInLayer(layer: Buffer, digest: string, path: string): Promise<Buffer | undefined> {
  const { unpackTar } = await import('modern-tar')
  try {
    const archive = isGzip(layer) ? await promisify(gunzip)(layer, { maxOutputLength: MAX_UNPACKED_BYTES }) : layer
    if (archive.toString('latin1', 257, 262) !== 'ustar') return undefined
    const files = await unpackTar(archive, { filter: ({ type, name }) => type === 'file' && samePath(name, path) })
    const data = files.at(-1)?.data
    return data && Buffer.from(data.buffer, data.byteOffset, data.length)
  } catch (error) {
    const fault = isOverLimit(error) ? `unpacks past the limit of ${formatBytes(MAX_UNPACKED_BYTES)}` : 'is damaged'
    throw new Error(`the layer ${digest} ${fault}`)
  }
}
