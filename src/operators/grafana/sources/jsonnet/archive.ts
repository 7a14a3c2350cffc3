import { posix } from 'node:path'
import { promisify } from 'node:util'
import { gunzip } from 'node:zlib'
import { formatBytes } from '../../http/errors.ts'
import { isOverLimit } from '../text.ts'
import { BadProgram } from './imports.ts'

/** By path, which is relative and has no `..`. */
export type Files = Map<string, Buffer>

const MAX_BYTES = 32 * 2 ** 20
const MAX_FILES = 5000
export const MAX_DEPTH = 24

export function isInside(path: string): boolean {
  const parts = path.split('/')
  return !path.startsWith('/') && !path.includes('\0') && !parts.includes('..') && parts.length <= MAX_DEPTH
}

/** The regular files of a .tar.gz. Links are left out, and so is a single folder around all the rest. */
export async function unpack(archive: Buffer): Promise<Files> {
  const { unpackTar } = await import('modern-tar')
  const entries = await promisify(gunzip)(archive, { maxOutputLength: MAX_BYTES })
    .then((tar) => unpackTar(tar, { filter: ({ type }) => type === 'file' }))
    .catch((error: unknown) => {
      const fault = isOverLimit(error)
        ? `unpacks past the limit of ${formatBytes(MAX_BYTES)}`
        : 'is not a whole .tar.gz'
      throw new BadProgram(`the archive ${fault}`)
    })
  if (entries.length > MAX_FILES) throw new BadProgram(`the archive has more than the limit of ${MAX_FILES} files`)
  const stray = entries.find(({ header }) => !isInside(header.name))
  if (stray)
    throw new BadProgram(
      `the archive's ${stray.header.name} is outside the project, or more than ${MAX_DEPTH} folders deep`,
    )
  // The tar of macOS adds a file of this form for each that has attributes.
  const files = entries
    .map(({ header, data = new Uint8Array() }) => [posix.normalize(header.name), Buffer.from(data)] as const)
    .filter(([name]) => !posix.basename(name).startsWith('._'))
  const top = `${files[0]?.[0].split('/')[0]}/`
  const skipped = files.every(([name]) => name.startsWith(top)) ? top.length : 0
  return new Map(files.map(([name, data]) => [name.slice(skipped), data]))
}
