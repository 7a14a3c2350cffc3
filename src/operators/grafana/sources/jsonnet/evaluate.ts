/** Lays a program out in a private folder, and evaluates it there. */
import { randomUUID } from 'node:crypto'
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { dirname, join, posix } from 'node:path'
import { truncate, turn } from 'keelson/advanced'
import { messageOf } from 'keelson/kube'
import { withoutSecrets } from '../../values.ts'
import { unresolvable } from '../text.ts'
import { type Files, isInside, MAX_DEPTH, unpack } from './archive.ts'
import { LIMITS, type Limits, runJsonnet } from './evaluator.ts'
import { grafonnet } from './grafonnet.ts'
import { BadProgram, importsOf } from './imports.ts'
import type { Program } from './program.ts'

const INLINE_FILE = 'main.jsonnet'
const LIBRARY = 'github.com/grafana/grafonnet-lib'
/** Programs name its files from any of these. Of two folders with one file, the evaluator takes the later. */
const LIBRARY_PATHS = ['', dirname(LIBRARY), LIBRARY, `${LIBRARY}/grafonnet-7.0`, `${LIBRARY}/grafonnet`]

export interface Evaluation {
  /** Where grafonnet-lib is. */
  grafonnet: string
  /** Whose turn the checks take. */
  namespace?: string
  limits?: Limits
}

/** Resolves to JSON text. A mistake in the program is InvalidInput, and any other error may be temporary. */
export async function evaluate(program: Program, options: Evaluation, signal: AbortSignal): Promise<string> {
  const root = await mkdtemp(join(tmpdir(), 'keelson-jsonnet-'))
  // An import that climbs within the project is also tried from each search path, and finds only empty folders there.
  const dir = join(root, '_/'.repeat(MAX_DEPTH))
  try {
    return await evaluateIn(dir, program, options, signal)
  } catch (error) {
    if (!(error instanceof BadProgram)) throw error
    const message = withoutSecrets(error.message, program.secrets).replaceAll(dir, '').replace(/\s+/g, ' ')
    throw unresolvable(program.path, truncate(message, 1000))
  } finally {
    await rm(root, { recursive: true, force: true })
  }
}

async function evaluateIn(dir: string, { input }: Program, options: Evaluation, signal: AbortSignal): Promise<string> {
  const { files, main, searched } = await projectOf(input)
  const { imports, reached } = await reachable(files, main, options.namespace)
  const names = new Set([...files.keys()].map((name) => posix.basename(name)))
  const needsLibrary = imports.some((path) => path.endsWith('.libsonnet') && !names.has(posix.basename(path)))
  // Imports are lazy, so a program may do without what it names.
  const library = needsLibrary ? await grafonnet(options.grafonnet, signal).catch(messageOf) : new Map()
  await write(join(dir, 'project'), reached)
  if (typeof library !== 'string') await write(join(dir, 'library', LIBRARY), library)
  // No import can guess this name, and so run a variable's text unchecked.
  const variables = randomUUID()
  await write(
    join(dir, variables),
    new Map(input.variables.map(([, value], index) => [`${index}`, Buffer.from(value)])),
  )
  // No word that an author chooses starts with a dash, which the evaluator would read as flags.
  const args = [
    ...[...LIBRARY_PATHS.map((path) => join('../library', path)), ...searched, '.'].flatMap((path) => [
      '-J',
      `./${path}`,
    ]),
    ...input.variables.flatMap(([name], index) => ['--ext-str-file', `${name}=../${variables}/${index}`]),
    ...['--', `./${main}`],
  ]
  return runJsonnet(args, join(dir, 'project'), signal, options.limits ?? LIMITS).catch((error: unknown) => {
    if (typeof library !== 'string' || !/couldn't open import/.test(messageOf(error))) throw error
    throw new Error(`grafonnet-lib cannot be had: ${library}. --grafonnet names a mirror or a local copy`)
  })
}

async function projectOf({
  jsonnet = '',
  jsonnetLib,
  libraries = {},
}: Program['input']): Promise<{ files: Files; main: string; searched: string[] }> {
  if (!jsonnetLib) {
    const texts = Object.entries({ ...libraries, [INLINE_FILE]: jsonnet })
    const files = new Map(texts.map(([name, text]) => [name, Buffer.from(text)]))
    return { files, main: INLINE_FILE, searched: [] }
  }
  const files = await unpack(Buffer.from(jsonnetLib.gzipJsonnetProject, 'base64'))
  const inProject = (path: string): string => posix.normalize(`./${path}`)
  const [main, searched] = [inProject(jsonnetLib.fileName), (jsonnetLib.jPath ?? []).map(inProject)]
  if (!files.has(main)) throw new BadProgram(`the project has no file ${main}`)
  if (!searched.every(isInside)) throw new BadProgram('jPath leads out of the project')
  return { files, main, searched }
}

/** A file is taken for imported if its name is, from whatever folder. Only those are checked, and only those are laid out. */
async function reachable(
  files: Files,
  main: string,
  namespace?: string,
): Promise<{ imports: string[]; reached: Files }> {
  const unread = new Map<string, [string, Buffer][]>([...files.keys()].map((name) => [posix.basename(name), []]))
  for (const file of files) unread.get(posix.basename(file[0]))?.push(file)
  const [imports, reached] = [[main], new Map<string, Buffer>()]
  for (const path of imports) {
    for (const [name, data] of unread.get(posix.basename(path))?.splice(0) ?? []) {
      await turn(namespace)
      imports.push(...importsOf(name, data.toString()))
      // The evaluator does not take a byte order mark.
      reached.set(name, data.subarray(data.subarray(0, 3).toString() === '\uFEFF' ? 3 : 0))
    }
  }
  return { imports, reached }
}

async function write(dir: string, files: Files): Promise<void> {
  for (const [name, data] of files) {
    try {
      await mkdir(dirname(join(dir, name)), { recursive: true })
      await writeFile(join(dir, name), data)
    } catch (error) {
      const { code = '' } = error as NodeJS.ErrnoException
      throw /^E(EXIST|ISDIR|NOTDIR|NAMETOOLONG)$/.test(code) ? new BadProgram(`${name} cannot be a file's name`) : error
    }
  }
}
