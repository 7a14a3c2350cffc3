import { createHash } from 'node:crypto'
import { readFile } from 'node:fs/promises'
import { bodyOf, download } from '../download.ts'
import { type Files, unpack } from './archive.ts'

/** The last commit of the library, which is archived. The Go operator embeds the same files. */
export const GRAFONNET_URL =
  'https://github.com/grafana/grafonnet-lib/archive/a1d61cce1da59c71409b99b5c7568511fec661ea.tar.gz'
/** Of its .libsonnet files one after the other, since GitHub does not promise the same archive twice. */
const GRAFONNET_SHA256 = '998e8ad1c82395ef4cb2dfaa820b087b89a12329af2d023a2117acadec751c3a'

const loaded = new Map<string, Files>()

/** @param source a URL or a file. It is read once */
export async function grafonnet(source: string, signal: AbortSignal): Promise<Files> {
  const known = loaded.get(source)
  if (known) return known
  const archive = /^https?:/.test(source)
    ? await download(signal, async (get) => bodyOf(await get(new URL(source))))
    : await readFile(source)
  const files = new Map([...(await unpack(archive))].filter(([name]) => name.endsWith('.libsonnet')))
  const digest = createHash('sha256')
    .update(Buffer.concat([...files.values()]))
    .digest('hex')
  if (source === GRAFONNET_URL && digest !== GRAFONNET_SHA256) throw new Error('it does not match its checksum')
  loaded.set(source, files)
  return files
}
