import { createReadStream } from 'node:fs'
import { readdir, stat } from 'node:fs/promises'
import { join } from 'node:path'
import type { Readable } from 'node:stream'
import { messageOf } from './errors.ts'
import { dig, isRecord, type Path } from './json.ts'
import type { KubeObject } from './objects.ts'
import { parseYamlDocuments, YamlError } from './yaml.ts'

const MAX_FILE_MIB = 64

/** An object, and where its fields stand in its file. */
export interface Manifest {
  object: KubeObject
  /** `file:line` of a field of the object. */
  locate(path: Path): string
}

/**
 * A file could be read, and what it contains is wrong.
 *
 * @example const isUsersFault = error instanceof ManifestError
 */
export class ManifestError extends Error {
  override readonly name = 'ManifestError'
}

/** Reads what `kubectl apply -f` reads: files, the manifests directly in a folder, and `-` for standard input. */
export async function readManifests(paths: string[]): Promise<Manifest[]> {
  const manifests: Manifest[][] = []
  for (const path of paths) {
    for (const file of await filesAt(path)) {
      const name = file === '-' ? 'stdin' : file
      manifests.push(parseManifests(await readText(file === '-' ? process.stdin : createReadStream(file), name), name))
    }
  }
  return manifests.flat()
}

/**
 * The objects in a text, as kubectl reads them.
 *
 * @throws ManifestError that names the line
 *
 * @example const objects = parseManifests(text, 'chart.yaml').map(({ object }) => object)
 */
export function parseManifests(text: string, file: string): Manifest[] {
  try {
    return parseYamlDocuments(separateJsonValues(text)).flatMap(({ value, lineOf }) =>
      value === null ? [] : unpack(value, (path) => `${file}:${lineOf(path)}`),
    )
  } catch (error) {
    throw error instanceof YamlError ? new ManifestError(`${file}:${error.line}: ${error.problem}`) : error
  }
}

/** jq prints one object after another. A marker on the same line makes each a document and keeps the line numbers. */
function separateJsonValues(text: string): string {
  return /^\s*\{/.test(text) ? text.replace(/(\}\s*\n)\{/g, '$1--- {') : text
}

function unpack(value: unknown, locate: Manifest['locate']): Manifest[] {
  const fail = (path: Path, problem: string): never => {
    throw new ManifestError(`${locate(path)}: ${problem}`)
  }
  if (!isRecord(value)) return fail([], 'expected a Kubernetes object, with apiVersion, kind and metadata')
  for (const field of ['apiVersion', 'kind']) {
    if (typeof value[field] !== 'string') fail([field], `${field} is missing`)
  }
  if (String(value.kind).endsWith('List') && 'items' in value) {
    const items = value.items ?? []
    if (!Array.isArray(items)) return fail(['items'], 'items must be a list')
    return items.flatMap((item, index) => unpack(item, (path) => locate(['items', index, ...path])))
  }
  const name = dig(value, 'metadata', 'name')
  if (typeof name !== 'string')
    fail(['metadata', 'name'], name == null ? 'metadata.name is missing' : 'metadata.name must be text: quote it')
  return [{ object: value as unknown as KubeObject, locate }]
}

async function filesAt(path: string): Promise<string[]> {
  if (path === '-') return [path]
  const stats = await stat(path).catch((cause: NodeJS.ErrnoException) => {
    throw new Error(`${path}: ${cause.code === 'ENOENT' ? 'no such file or folder' : messageOf(cause)}`, { cause })
  })
  if (!stats.isDirectory()) return [path]
  const files = (await readdir(path)).filter((name) => /\.(ya?ml|json)$/.test(name)).sort()
  if (files.length === 0) throw new Error(`${path}: the folder has no .yaml, .yml or .json file`)
  return files.map((name) => join(path, name))
}

async function readText(stream: Readable, name: string): Promise<string> {
  const chunks: Buffer[] = []
  let size = 0
  for await (const chunk of stream) {
    size += chunk.length
    if (size > MAX_FILE_MIB * 2 ** 20) throw new ManifestError(`${name}: larger than the limit of ${MAX_FILE_MIB} MiB`)
    chunks.push(chunk)
  }
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(Buffer.concat(chunks))
  } catch {
    throw new ManifestError(`${name}: not UTF-8 text. Save it as UTF-8`)
  }
}
