/**
 * The evaluator reads any file that a program names. Paths are literals, so they can be checked first. Strings and comments
 * are searched too, so that nothing depends on our reading a program exactly as the evaluator does.
 */
import { posix } from 'node:path'

/** The program's own fault. The message is fit for a status. */
export class BadProgram extends Error {
  override readonly name = 'BadProgram'
}

/** For a path, with the space and comments before it. It keeps the search linear. */
const MAX_LENGTH = 4096
const MAX_IMPORTS = 1000

const GAP = /^(?:\s|(?:#|\/\/)[^\n]*\n|\/\*(?:[^*]|\*(?!\/))*\*\/)*/
const LITERAL = /^(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|@"((?:[^"]|"")*)"|@'((?:[^']|'')*)')/s

/** @throws BadProgram for a path that leads out of the project */
export function importsOf(file: string, text: string): string[] {
  const paths: string[] = []
  let count = 0
  for (const { index, 0: keyword } of text.matchAll(/(?<![A-Za-z_])import(?:str|bin)?(?=[\s#/"'@|])/g)) {
    if (++count > MAX_IMPORTS) throw new BadProgram(`${file} has more than the limit of ${MAX_IMPORTS} imports`)
    const start = index + keyword.length
    const after = text.slice(start, start + MAX_LENGTH)
    const rest = after.slice(GAP.exec(after)?.[0].length)
    const literal = LITERAL.exec(rest)
    const isCutOff = start + after.length < text.length && (rest.length < 3 || /^(?:#|\/[/*]|@?["'])/.test(rest))
    const path = literal && (decoded(literal[1] ?? literal[2]) ?? literal[3] ?? literal[4] ?? '')
    const refuse = (why: string): never => {
      throw new BadProgram(`${file}, line ${text.slice(0, index).split('\n').length}: ${why}`)
    }
    if (rest.startsWith('|||') || (isCutOff && !literal)) refuse('an import needs its path right after it, in quotes')
    if (path === null) continue
    if (path.startsWith('/') || `${posix.join(posix.dirname(file), path)}/`.startsWith('../'))
      refuse('an import leads out of the project. Only its own files and grafonnet-lib can be imported')
    paths.push(path)
  }
  return paths
}

/** Of the escapes, only these can give a slash or a dot. */
function decoded(text: string | undefined): string | undefined {
  return text?.replace(/\\(?:u([\da-fA-F]{4})|(.))/gs, (_, code?: string, other = '') =>
    code ? String.fromCharCode(Number.parseInt(code, 16)) : other,
  )
}
