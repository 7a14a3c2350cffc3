/** Reads the package's entries out of the declaration files that the compiler has written for them. */
import { readFileSync } from 'node:fs'
import { dirname, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import packageJson from '../../package.json' with { type: 'json' }

export interface Declaration {
  name: string
  file: string
  isType: boolean
  /** Its doc comment, without the stars. */
  doc: string
  /** As the compiler wrote it, with the comments of its members. */
  text: string
}

export interface Entry {
  /** As it is imported, such as `keelson/kube`. */
  specifier: string
  doc: string
  exports: Declaration[]
  /** What it passes on whole from other packages, such as `* as z from 'zod'`. */
  passedOn: string[]
}

const ROOT = fileURLToPath(new URL('../..', import.meta.url))

/** A statement starts in the first column, and goes on for as long as its lines are indented or close it. */
const STATEMENT =
  /^(\/\*\*(?:(?!\*\/).)*\*\/\n)?(?:export )?(?:declare )?((function|const|class|interface|type) (\w+)[^\n]*(?:\n[ }][^\n]*)*)/gms
const CLAUSE = /^(?:import|export) (?:type )?\{([^}]*)\} from '(\.[^']*)'/gm

export function readEntries(): Entry[] {
  const entries = Object.entries(packageJson.exports).filter(([, target]) => target.endsWith('.js'))
  return entries.map(([path, target]) => {
    const file = resolve(ROOT, target.replace(/\.js$/, '.d.ts'))
    const text = readFileSync(file, 'utf8')
    return {
      specifier: packageJson.name + path.slice(1),
      doc: withoutStars(/^\/\*\*.*?\*\//s.exec(text)?.[0]),
      exports: [...namesTakenIn(file).keys()].flatMap((name) => lookUp(name, file)),
      passedOn: [...text.matchAll(/^export (\* .*);/gm)].map(([, clause = '']) => clause),
    }
  })
}

/** These declarations and all that they mention, since a change to any of those reaches a user too. */
export function withAllMentioned(declarations: Declaration[]): Declaration[] {
  const found = new Map(declarations.map((declaration) => [declaration.text, declaration]))
  for (const { text, file } of found.values()) {
    for (const name of new Set(withoutComments(text).match(/\b[A-Z]\w+|(?<=typeof )\w+/g)))
      for (const mentioned of lookUp(name, file)) found.set(mentioned.text, mentioned)
  }
  return [...found.values()]
}

export function withoutComments(text: string): string {
  return text.replace(/^ *\/\*\*.*?\*\/\n/gms, '')
}

/** A name can stand for both a value and a type. */
function lookUp(name: string, file: string): Declaration[] {
  const home = namesTakenIn(file).get(name)
  if (home) return lookUp(name, home)
  return [...readFileSync(file, 'utf8').matchAll(STATEMENT)]
    .filter((match) => match[4] === name)
    .map(([, doc, text = '', keyword = '']) => ({
      name,
      file,
      isType: ['interface', 'type'].includes(keyword),
      doc: withoutStars(doc),
      text,
    }))
}

function namesTakenIn(file: string): Map<string, string> {
  return new Map(
    [...readFileSync(file, 'utf8').matchAll(CLAUSE)].flatMap(([, names = '', from = '']) =>
      (names.match(/\w+(?= *(?:,|$))/g) ?? []).map(
        (name) => [name, resolve(dirname(file), from.replace(/\.[jt]s$/, '.d.ts'))] as const,
      ),
    ),
  )
}

function withoutStars(comment = ''): string {
  return comment
    .replace(/^\/\*\*|\*\/\s*$/g, '')
    .replace(/^ *\* ?/gm, '')
    .trim()
}
