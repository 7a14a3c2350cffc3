/** Decides whether Go's text/template would parse a text, in one pass. */

import { unquote } from './literals.ts'
import { attempt, Refusal, refuse } from './refusal.ts'
import { partsOf, stumble, type Token } from './template-tokens.ts'

/** What the program that parses a template defines for it. */
export interface Dialect {
  functions: ReadonlySet<string>
  variables: string[]
  /** Follows the complaint about an unknown function or variable. */
  advice: string
}

/** Far beyond any real template, and well within the call stack. */
const MAX_DEPTH = 500

const BUILT_IN = 'and or not eq ne lt le gt ge call index slice len print printf println html js urlquery'.split(' ')
const KEYWORDS = 'if else end range with block define template break continue'.split(' ')
const CONSTANTS = ['true', 'false', 'nil', '.']

/**
 * Why the template does not parse, with the place.
 *
 * @param name the template's own, which it may not define again
 */
export function templateProblem(text: string, name: string, dialect: Dialect): string | undefined {
  const refusal = attempt(() => new Reader(text, name, dialect).read())
  if (!(refusal instanceof Refusal)) return undefined
  const lines = text.slice(0, refusal.at).split('\n')
  return `at line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}, the template ${refusal.message}`
}

/** The whole template, or one that it defines. Those see none of its variables. */
interface Definition {
  name: string
  isEmpty: boolean
  variables: Set<string>
}

/** What an `end` closes. */
interface Block {
  opening: Token
  definition: Definition
  /** The variables that end with it. */
  declared: string[]
  isLoop: boolean
  hasElse?: boolean
}

class Reader {
  readonly #text: string
  readonly #dialect: Dialect
  readonly #root: Definition
  readonly #blocks: Block[] = []
  readonly #defined = new Set<string>()
  /** What is left of the action, last token first. */
  #tokens: Token[] = []

  constructor(text: string, name: string, dialect: Dialect) {
    this.#text = text
    this.#dialect = dialect
    // Loki declares its variables with actions in front of the text.
    const isEmpty = dialect.variables.length === 0
    this.#root = { name: Buffer.from(name).toString('hex'), isEmpty, variables: new Set(['$', ...dialect.variables]) }
  }

  read(): void {
    for (const part of partsOf(this.#text)) {
      if (typeof part === 'string') this.#definition.isEmpty &&= !/\P{White_Space}/u.test(part)
      else {
        this.#tokens = part.reverse()
        this.#action()
        if (this.#next.kind !== 'close') this.#stumble()
      }
    }
    const open = this.#blocks.at(-1)?.opening
    if (open) refuse(`lacks an {{ end }} for this ${open.text}`, open.at)
    this.#define(this.#root, 0)
  }

  get #definition(): Definition {
    return this.#blocks.at(-1)?.definition ?? this.#root
  }

  /** The closing token is never taken, so there is always one. */
  get #next(): Token {
    return this.#tokens.at(-1) as Token
  }

  #accept(...texts: string[]): Token | undefined {
    return texts.includes(this.#next.text) ? this.#tokens.pop() : undefined
  }

  #stumble(): never {
    return stumble(this.#text, this.#next.at)
  }

  #action(): void {
    const keyword = this.#accept(...KEYWORDS)
    const block = this.#blocks.at(-1)
    if (keyword?.text !== 'end' && keyword?.text !== 'define') this.#definition.isEmpty = false
    if (!keyword) this.#pipeline()
    else if (keyword.text === 'end') this.#end(keyword)
    else if (keyword.text === 'else') this.#else(keyword)
    else if (keyword.text === 'define' || keyword.text === 'block') this.#openDefinition(keyword)
    else if (keyword.text === 'template') {
      this.#name()
      if (this.#next.kind !== 'close') this.#pipeline()
    } else if (keyword.text === 'break' || keyword.text === 'continue') {
      if (!block?.isLoop) refuse(`has a ${keyword.text} outside any range`, keyword.at)
    } else {
      const isRange = keyword.text === 'range'
      const isLoop = isRange || (block?.isLoop ?? false)
      this.#blocks.push({ opening: keyword, definition: this.#definition, declared: [], isLoop })
      this.#pipeline(0, isRange)
    }
  }

  #openDefinition(opening: Token): void {
    if (opening.text === 'define' && this.#blocks.length > 0) refuse('has a define inside another block', opening.at)
    const definition = { name: this.#name(), isEmpty: true, variables: new Set(['$']) }
    if (opening.text === 'block') this.#pipeline()
    this.#blocks.push({ opening, definition, declared: [], isLoop: false })
  }

  #else({ at }: Token): void {
    const block = this.#blocks.at(-1)
    if (!block || block.hasElse || !['if', 'range', 'with'].includes(block.opening.text))
      refuse('has an {{ else }} that belongs to no if, range or with', at)
    block.isLoop = this.#blocks.at(-2)?.isLoop ?? false
    if (block.opening.text !== 'range' && this.#accept(block.opening.text)) this.#pipeline()
    else block.hasElse = true
  }

  #end({ at }: Token): void {
    const { definition, declared } = this.#blocks.pop() ?? refuse('has an {{ end }} too many', at)
    for (const name of declared) definition.variables.delete(name)
    if (definition !== this.#definition) this.#define(definition, at)
  }

  #define({ name, isEmpty }: Definition, at: number): void {
    if (isEmpty) return
    if (this.#defined.has(name)) refuse(`defines "${Buffer.from(name, 'hex')}" twice`, at)
    this.#defined.add(name)
  }

  /** In hexadecimal, since Go compares bytes. */
  #name(): string {
    const { kind, text } = this.#next
    if (kind !== 'string') this.#stumble()
    this.#tokens.pop()
    return unquote(text.startsWith('`') ? text.replaceAll('\r', '') : text).toString('hex')
  }

  #pipeline(depth = 0, isRange = false): void {
    if (depth > MAX_DEPTH) refuse(`nests more than ${MAX_DEPTH} parentheses`, this.#next.at)
    if (isRange && this.#declare(',') && this.#next.kind !== 'variable') this.#stumble()
    this.#declare('=', ':=')
    const atEnd = (): boolean => this.#next.kind === 'close' || this.#next.text === ')'
    if (atEnd()) refuse('lacks a value', this.#next.at)
    for (let isFirst = true; !atEnd(); isFirst = false) {
      if (!isFirst && isConstant(this.#next)) refuse('pipes into something that is no function', this.#next.at)
      do this.#operand(depth)
      while (this.#next.spaced && !atEnd() && this.#next.text !== '|')
      if (!this.#accept('|')) break
    }
  }

  /** Takes a variable, if one of these signs follows it. */
  #declare(...signs: string[]): boolean {
    const { kind, text } = this.#next
    if (kind !== 'variable' || !signs.includes(this.#tokens.at(-2)?.text ?? '')) return false
    this.#tokens.length -= 2
    const { variables } = this.#definition
    if (!variables.has(text)) this.#blocks.at(-1)?.declared.push(text)
    variables.add(text)
    return true
  }

  #operand(depth: number): void {
    const token = this.#next
    if (this.#accept('(')) {
      this.#pipeline(depth + 1)
      if (this.#next.kind === 'close') refuse('has a ( that is not closed', token.at)
      if (this.#next.text !== ')') this.#stumble()
    } else if (token.kind === 'symbol' || KEYWORDS.includes(token.text)) this.#stumble()
    else if (!isConstant(token) && token.kind !== 'field' && !this.#knows(token.text))
      refuse(`uses ${token.text.slice(0, 40)}, which is not defined there. ${this.#dialect.advice}`, token.at)
    this.#tokens.pop()
    const isChained = ({ kind, text, spaced }: Token): boolean => kind === 'field' && text !== '.' && !spaced
    while (!isConstant(token) && isChained(this.#next)) this.#tokens.pop()
  }

  #knows(name: string): boolean {
    return this.#definition.variables.has(name) || BUILT_IN.includes(name) || this.#dialect.functions.has(name)
  }
}

function isConstant({ kind, text }: Token): boolean {
  return kind === 'string' || kind === 'rune' || kind === 'number' || CONSTANTS.includes(text)
}
