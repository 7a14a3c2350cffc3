import { isFloat, isInteger, isRune, NAME_CHARACTER, STRING, unquote } from './literals.ts'
import { matchAt, refuse } from './refusal.ts'

export interface Token {
  kind: keyof typeof PATTERNS
  text: string
  at: number
  /** Whether a blank stands before it. */
  spaced: boolean
}

/** As far as Go reads before it asks whether this is a number. */
const NUMERAL = [
  '[-+]?(?:0[xX][\\da-fA-F_]*(?:\\.[\\da-fA-F_]*)?(?:[pP][-+]?[\\d_]*)?',
  '0[oO][0-7_]*(?:\\.[0-7_]*)?',
  '0[bB][01_]*(?:\\.[01_]*)?',
  '[\\d_]*(?:\\.[\\d_]*)?(?:[eE][-+]?[\\d_]*)?)i?',
].join('|')

/** The first that fits wins. */
const PATTERNS = {
  close: /}}|(?<=[ \t\r\n])-}}/y,
  string: new RegExp(STRING, 'y'),
  rune: /'[^'\\\n]*(?:\\[^\n][^'\\\n]*)*'/y,
  number: new RegExp(`(?=[-+\\d]|\\.\\d)(${NUMERAL})((?=[-+])${NUMERAL})?`, 'y'),
  variable: new RegExp(`\\$${NAME_CHARACTER}*`, 'uy'),
  field: new RegExp(`\\.${NAME_CHARACTER}*`, 'uy'),
  word: new RegExp(`${NAME_CHARACTER}+`, 'uy'),
  symbol: /:=|[=|(),]/y,
}

const BLANKS = /[ \t\r\n]*/y
const AFTER_NAME = /[ \t\r\n.,|:()]|}}|$/y
const OPENING = /{{(?:-[ \t\r\n])?/y
const COMMENT_CLOSING = /\*\/(?:[ \t\r\n]-)?}}/y

const HINTS: [RegExp, string][] = [
  [/^(?:[<>]|[=!]=)/, 'Compare with gt, ge, lt, le, eq or ne, as in: if gt $value 10.0'],
  [/^[-+*/%]/, 'Templates have no arithmetic: do it in the query, or use humanizePercentage'],
  [/^\[/, 'Look a name up with a dot or with index, as in: index $labels "app"'],
  [/^(?:&&|\|\||!)/, 'Use the functions and, or and not'],
  [/^[{}]/, 'The {{ before it is not closed by }}'],
  [/^'/, 'Text takes double quotes'],
]

/** Refuses the template for what stands at this offset. */
export function stumble(text: string, at: number): never {
  const rest = text.slice(at, at + 20).split('\n')[0] ?? ''
  const hint = HINTS.find(([pattern]) => pattern.test(rest))?.[1]
  return refuse(`cannot be read from "${rest.trim()}"${hint ? `. ${hint}` : ''}`, at)
}

/** The parts of a template but its comments: text, and the tokens of each action, of which the last closes it. */
export function* partsOf(text: string): Generator<string | Token[]> {
  let at = 0
  for (let start = text.indexOf('{{'); start >= 0; start = text.indexOf('{{', at)) {
    yield text.slice(at, start)
    at = start + (matchAt(OPENING, text, start)?.[0].length ?? 0)
    if (text.startsWith('/*', at)) {
      const end = text.indexOf('*/', at + 2)
      const closing = end < 0 ? undefined : matchAt(COMMENT_CLOSING, text, end)?.[0]
      at = end + (closing ?? refuse('has a comment that does not end in */}}', start)).length
      continue
    }
    const tokens: Token[] = []
    while (tokens.at(-1)?.kind !== 'close') {
      const blanks = matchAt(BLANKS, text, at)?.[0].length ?? 0
      at += blanks
      if (at === text.length) refuse('has a {{ that is not closed by }}', start)
      const token = tokenAt(text, at, blanks > 0)
      tokens.push(token)
      at += token.text.length
    }
    yield tokens
  }
  yield text.slice(at)
}

function tokenAt(text: string, at: number, spaced: boolean): Token {
  for (const kind of Object.keys(PATTERNS) as Token['kind'][]) {
    const [written, first = '', second] = matchAt(PATTERNS[kind], text, at) ?? []
    if (!written) continue
    const end = at + written.length
    if (kind === 'string') unquote(written, at)
    if ((kind === 'rune' && !isRune(written)) || (kind === 'number' && !isNumber(first, second))) stumble(text, at)
    if (['variable', 'field', 'word'].includes(kind) && !matchAt(AFTER_NAME, text, end)) stumble(text, end)
    return { kind, text: written, at, spaced }
  }
  return /["`]/.test(text.charAt(at)) ? refuse('has a string that is not closed', at) : stumble(text, at)
}

/** @param second the imaginary part, in a number such as 1+2i */
function isNumber(first: string, second?: string): boolean {
  const isImaginary = (part: string): boolean => part.endsWith('i') && isFloat(part.slice(0, -1))
  if (second) return isFloat(first) && isImaginary(second)
  return isImaginary(first) || isInteger(first) || (/[.ep]/i.test(first) && isFloat(first))
}
