import {
  Composer,
  type CST,
  type Document,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  Parser,
  type ScalarTag,
  stringify,
  visit,
} from 'yaml'
import { messageOf } from './errors.ts'
import type { Json, Path } from './json.ts'

const MAX_DEPTH = 200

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

function parseInteger(source: string): number {
  const digits = source.replace(/^[-+]|_/g, '').replace(/^0(?=[0-7]+$)/, '0o')
  return source.startsWith('-') ? 0 - Number(digits) : Number(digits)
}

/** kubectl's scalars: YAML 1.1's booleans and octals, but dates, `12:30` and `.` stay text. */
const KUBECTL_SCALARS: ScalarTag[] = [
  scalar('null', /^(?:~|null|Null|NULL)?$/, () => null),
  scalar('bool', /^(?:y|Y|yes|Yes|YES|true|True|TRUE|on|On|ON)$/, () => true),
  scalar('bool', /^(?:n|N|no|No|NO|false|False|FALSE|off|Off|OFF)$/, () => false),
  scalar(
    'int',
    /^[-+]?(?:0[xX]_*[\da-fA-F][\da-fA-F_]*|0[oO]_*[0-7][0-7_]*|0[bB]_*[01][01_]*|\d[\d_]*)$/,
    parseInteger,
  ),
  scalar('float', /^[-+]?(?:\.\d[\d_]*|\d[\d_]*(?:\.[\d_]*)?)(?:[eE][-+]?\d+)?$/, (source) =>
    Number(source.replaceAll('_', '')),
  ),
  scalar('float', /^(?:[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN))$/, (source, fail) =>
    fail(`${source} has no JSON form: quote it`),
  ),
]

/** Reads every document in `text`, empty ones as null. Throws a {@link YamlError} at the first mistake. */
export function parseYamlDocuments(text: string): YamlDocument[] {
  const counter = new LineCounter()
  const lineAt = (offset = 0): number => counter.linePos(offset).line
  // The library's own check for repeated keys is quadratic, and does not name the key.
  const options = {
    schema: 'failsafe',
    customTags: KUBECTL_SCALARS,
    merge: true,
    uniqueKeys: false,
    logLevel: 'error',
  } as const
  return [...new Composer(options).compose(tokens(text, counter))].map((document) => {
    const [error] = document.errors
    if (error) throw new YamlError(lineAt(error.pos[0]), error.message)
    checkKeysAndAliases(document, lineAt)
    try {
      // Through JSON text, so that an alias becomes a copy and a cycle an error.
      const value: Json = JSON.parse(JSON.stringify(document.toJS() ?? null))
      return { value, lineOf: (path) => lineAt(offsetOf(document, path)) }
    } catch (cause) {
      throw new YamlError(lineAt(document.range[0]), messageOf(cause).split('\n')[0] ?? '')
    }
  })
}

/** Reads text that holds one document at most. */
export function parseYaml(text: string): Json {
  const [first, second] = parseYamlDocuments(text).filter(({ value }) => value !== null)
  if (second) throw new YamlError(second.lineOf([]), 'a second document starts here, and only one is expected')
  return first?.value ?? null
}

/** Quotes whatever kubectl, a YAML 1.1 reader or a YAML 1.2 reader could take for something other than text. */
export function toYaml(value: unknown): string {
  return stringify(value, {
    compat: 'yaml-1.1',
    customTags: KUBECTL_SCALARS,
    aliasDuplicateObjects: false,
    lineWidth: 0,
  })
}

/** Drives the parser token by token, to refuse deep nesting before anything recurses into it. */
function* tokens(text: string, counter: LineCounter): Generator<CST.Token> {
  const parser = new Parser(counter.addNewLine)
  counter.addNewLine(0)
  for (const lexeme of new Lexer().lex(text)) {
    yield* parser.next(lexeme)
    // Beside the collections, the stack holds the document and the scalar being read.
    if (parser.stack.length > MAX_DEPTH + 2) {
      throw new YamlError(
        counter.linePos(parser.offset).line,
        `nesting is deeper than the limit of ${MAX_DEPTH} levels`,
      )
    }
  }
  yield* parser.end()
}

function checkKeysAndAliases(document: Document, lineAt: (offset?: number) => number): void {
  const anchors = new Set<string | undefined>()
  visit(document, {
    Alias(_key, alias) {
      if (!anchors.has(alias.source))
        throw new YamlError(lineAt(alias.range?.[0]), `no anchor &${alias.source} is defined above`)
    },
    Value(_key, node) {
      anchors.add(node.anchor)
      if (!isMap(node)) return
      const seen = new Set<string>()
      for (const { key } of node.items) {
        if (isMap(key) || isSeq(key))
          throw new YamlError(lineAt(key.range?.[0]), 'a key must be text. Is this an unrendered {{ template }}?')
        if (!isScalar(key) || key.source === '<<') continue
        const name = String(key.value)
        if (seen.has(name)) throw new YamlError(lineAt(key.range?.[0]), `the key "${name}" appears twice in one map`)
        seen.add(name)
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
