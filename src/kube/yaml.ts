import {
  Composer,
  type CST,
  Document,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  Parser,
  parseDocument,
  Scalar,
  type ScalarTag,
  visit,
} from 'yaml'
import { messageOf } from './errors.ts'
import { type Json, type Path, unicodeEscape } from './json.ts'
import { largeInteger, markedInteger } from './large-integers.ts'
import { MAX_DEPTH } from './nesting.ts'
import { Recent } from './recent.ts'

/** In one document, whose tree takes about 200 bytes for each. A usual line has eight. */
const MAX_TOKENS = 1_500_000

export class YamlError extends Error {
  override readonly name = 'YamlError'
  readonly line: number
  readonly problem: string

  constructor(line: number, problem: string) {
    super(`line ${line}: ${problem}`)
    this.line = line
    this.problem = problem
  }
}

export interface YamlDocument {
  value: Json
  /** The line of the field at `path`, or of the nearest field above it that exists. */
  lineOf(path: Path): number
}

function scalar(name: string, test: RegExp, resolve: ScalarTag['resolve']): ScalarTag {
  return { tag: `tag:yaml.org,2002:${name}`, default: true, test, resolve }
}

const INTEGER = /^(?:0x[\da-f]+|0o[0-7]+|0b[01]+)$/i
const DECIMAL = /^(?:\.\d+|\d+(?:\.\d*)?)(?:e[-+]?\d+)?$/i

/** A number as Go's reader takes it, or else the text. One too large for a double, such as a hash like 71e902, is text. */
function numberOrText(source: string): number | string {
  if (!/^[-+.\d]/.test(source) || /^\..*(?:\D_|_\D|_$)|^\._/.test(source)) return source
  const digits = source.replace(/^[-+]|_/g, '').replace(/^0(?=[0-7]+$)/, '0o')
  const value = INTEGER.test(digits) || DECIMAL.test(digits) ? Number(digits) : Number.NaN
  if (!Number.isFinite(value)) return source
  const isNegative = source.startsWith('-')
  const exact = INTEGER.test(digits) || /^\d+$/.test(digits) ? BigInt(digits) * (isNegative ? -1n : 1n) : 0n
  return markedInteger(exact) ?? (isNegative ? 0 - value : value)
}

/** kubectl's scalars: YAML 1.1's booleans and octals, but dates, `12:30` and `.` stay text. */
const KUBECTL_SCALARS: ScalarTag[] = [
  scalar('null', /^(?:~|null|Null|NULL)?$/, () => null),
  scalar('bool', /^(?:y|Y|yes|Yes|YES|true|True|TRUE|on|On|ON)$/, () => true),
  scalar('bool', /^(?:n|N|no|No|NO|false|False|FALSE|off|Off|OFF)$/, () => false),
  scalar('float', /^(?:[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN))$/, (source, fail) =>
    fail(`${source} has no JSON form: quote it`),
  ),
  scalar('float', /^[-+.\d][-+.\w]*$/, numberOrText),
  scalar('int', /^[-+\d]\w*$/, numberOrText),
]

/** The library's own check for repeated keys is quadratic, and does not name the key. */
const READING = {
  schema: 'failsafe',
  customTags: KUBECTL_SCALARS,
  merge: true,
  uniqueKeys: false,
  logLevel: 'error',
} as const

/** Reads every document in `text`, empty ones as null. Throws a {@link YamlError} at the first mistake. */
export function parseYamlDocuments(source: string): YamlDocument[] {
  // YAML counts a lone CR as a line break, and the library does not.
  const text = source.replace(/\r\n?/g, '\n')
  const counter = new LineCounter()
  const lineAt = (offset = 0): number => counter.linePos(offset).line
  // A document's tree is many times the size of its text, so none is kept but the last that a line was asked of.
  let reread: { from: number; document: Document } | undefined
  const lineFinder = (from: number, to: number) => (path: Path) => {
    if (reread?.from !== from) reread = { from, document: parseDocument(text.slice(from, to), READING) }
    return lineAt(from + (offsetOf(reread.document, path) ?? 0))
  }
  const documents: YamlDocument[] = []
  for (const document of new Composer(READING).compose(tokens(text, counter))) {
    const [start, , to] = document.range
    // From the start of its line, since an indented document is read by its first line's column.
    const from = start - counter.linePos(start).col + 1
    documents.push({ value: checkedValue(document, text, lineAt), lineOf: lineFinder(from, to) })
  }
  return documents
}

function checkedValue(document: Document.Parsed, text: string, lineAt: (offset?: number) => number): Json {
  const [error] = document.errors
  const hardSpace = error ? text.search(/(?:^ *-?|:)\u00a0/m) : -1
  if (hardSpace >= 0)
    throw new YamlError(lineAt(hardSpace), 'a no-break space (U+00A0) stands where a plain one belongs')
  // kubectl forgives this one, so it can be met in a file that has always applied.
  const hint = /^Missing closing/.test(error?.message ?? '')
    ? '. If the text goes on below, indent it deeper than its key'
    : ''
  if (error) throw new YamlError(lineAt(error.pos[0]), error.message + hint)
  checkKeysAndAliases(document, text, lineAt)
  try {
    // Through JSON text, so that an alias becomes a copy and a cycle an error.
    return JSON.parse(JSON.stringify(document.toJS() ?? null))
  } catch (cause) {
    throw new YamlError(lineAt(document.range[0]), messageOf(cause).split('\n')[0] ?? '')
  }
}

/**
 * Reads text that contains one document at most, as kubectl would.
 *
 * @example parseYaml('debug: on') // { debug: true }
 */
export function parseYaml(text: string): Json {
  const [first, second] = parseYamlDocuments(text).filter(({ value }) => value !== null)
  if (second) throw new YamlError(second.lineOf([]), 'a second document starts here, and only one is expected')
  return first?.value ?? null
}

/**
 * Has `toYaml` write this text as a block, on a line of its own, where no character has a meaning.
 *
 * @example toYaml({ password: literalBlock('${PASSWORD}') })
 */
export function literalBlock(text: string): Scalar<string> {
  return Object.assign(new Scalar(text), { type: 'BLOCK_LITERAL' as const })
}

/** What YAML 1.1 takes for a line break or forbids, and the library would write as it is. */
const UNPRINTABLE = /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g

/**
 * Writes YAML, and quotes whatever kubectl, a YAML 1.1 reader or a YAML 1.2 reader could take for other than text.
 *
 * @example toYaml({ debug: 'on' }) // 'debug: "on"\n'
 */
export function toYaml(value: unknown): string {
  const document = new Document(value, { compat: 'yaml-1.1', aliasDuplicateObjects: false })
  visit(document, {
    Scalar(_key, node) {
      node.value = largeInteger(node.value) ?? node.value
      if (typeof node.value === 'string' && needsQuotes(node.value)) node.type = 'QUOTE_DOUBLE'
    },
  })
  return document.toString({ lineWidth: 0, doubleQuotedAsJSON: true }).replace(UNPRINTABLE, unicodeEscape)
}

const sections = new Recent<string>(2 ** 19)

/**
 * The text of `toYaml`, for a program's config that is rendered again and again. Each top-level section is written once,
 * and remembered for a while.
 *
 * @example configYaml({ server: { port: 80 }, debug: true }) // 'server:\n  port: 80\ndebug: true\n'
 */
export function configYaml(config: object): string {
  const entries = (config instanceof Map ? [...config] : Object.entries(config)).filter(
    ([, value]) => value !== undefined,
  )
  const written = entries.map((entry) => sections.get(JSON.stringify(entry, telling), () => toYaml(new Map([entry]))))
  return written.join('') || toYaml(config)
}

/** Tells apart what JSON would write alike and YAML does not. */
function telling(this: Record<string, unknown>, key: string, value: unknown): unknown {
  const given = this[key]
  if (given instanceof Map) return ['Map', ...given]
  if (given instanceof Scalar) return ['Scalar', value]
  return Array.isArray(value) ? ['Array', ...value] : value
}

/** Beyond what the library quotes by itself. In YAML 1.1, = and << have meanings of their own. */
function needsQuotes(text: string): boolean {
  return /^(?:=$|<<$|\s)/.test(text) || text.search(UNPRINTABLE) >= 0 || numberOrText(text) !== text
}

/** Drives the parser token by token, to refuse deep nesting before anything recurses into it, and a tree that would not fit. */
function* tokens(text: string, counter: LineCounter): Generator<CST.Token> {
  const parser = new Parser(counter.addNewLine)
  counter.addNewLine(0)
  let count = 0
  for (const lexeme of new Lexer().lex(text)) {
    for (const token of parser.next(lexeme)) {
      if (token.type === 'document') count = 0
      yield token
    }
    if (++count > MAX_TOKENS) {
      throw new YamlError(
        counter.linePos(parser.offset).line,
        `the document is longer than the limit of ${MAX_TOKENS / 1e6} million tokens. Split it with ---`,
      )
    }
    if (parser.stack.length > MAX_DEPTH && parser.stack.filter((token) => 'items' in token).length > MAX_DEPTH) {
      throw new YamlError(
        counter.linePos(parser.offset).line,
        `nesting is deeper than the limit of ${MAX_DEPTH} levels`,
      )
    }
  }
  yield* parser.end()
}

/** A key may be repeated with the very same value, since it is then clear what is meant. */
function checkKeysAndAliases(document: Document, text: string, lineAt: (offset?: number) => number): void {
  const anchors = new Set<string | undefined>()
  visit(document, {
    Alias(_key, alias) {
      if (!anchors.has(alias.source))
        throw new YamlError(lineAt(alias.range?.[0]), `no anchor &${alias.source} is defined above`)
    },
    Value(_key, node) {
      anchors.add(node.anchor)
      if (!isMap(node)) return
      const seen = new Map<string, string>()
      for (const { key, value } of node.items) {
        if (isMap(key) || isSeq(key))
          throw new YamlError(lineAt(key.range?.[0]), 'a key must be text. Is this an unrendered {{ template }}?')
        if (!isScalar(key) || key.source === '<<') continue
        const name = String(key.value)
        const written = isNode(value) ? text.slice(value.range?.[0], value.range?.[1]).trimEnd() : ''
        if ((seen.get(name) ?? written) !== written)
          throw new YamlError(
            lineAt(key.range?.[0]),
            `the key "${name}" appears twice in one map, with different values`,
          )
        seen.set(name, written)
      }
    },
  })
}

function offsetOf(document: Document, path: Path): number | undefined {
  let node: unknown = document.contents
  let offset = document.contents?.range?.[0]
  for (const step of path) {
    if (isAlias(node)) node = node.resolve(document)
    const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && String(key.value) === step) : undefined
    const start = pair?.key ?? (isSeq(node) ? node.items[Number(step)] : undefined)
    if (!isNode(start)) break
    offset = start.range?.[0]
    node = pair ? pair.value : start
  }
  return offset
}
