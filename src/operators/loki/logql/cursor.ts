import { refuse } from '../go/refusal.ts'
import { type Token, type TokenKind, tokenAt } from './tokens.ts'

/** Far beyond any real query, and well within the call stack. */
const MAX_DEPTH = 500

/** Steps through the tokens of a query, and refuses it where the next one is not as expected. */
export class Cursor {
  readonly #query: string
  protected next: Token = { kind: 'blank', text: '', from: 0 }
  #depth = 0

  constructor(query: string) {
    this.#query = query
    this.advance()
  }

  protected list<T>(read: () => T): T[] {
    const items = [read()]
    while (this.accept(',')) items.push(read())
    return items
  }

  protected enclosed<T>(read: () => T): T {
    this.expect('(')
    if (++this.#depth > MAX_DEPTH) refuse(`nests more than ${MAX_DEPTH} parentheses`)
    const result = read()
    this.#depth--
    this.expect(')')
    return result
  }

  /** Keywords and functions may be in any case. */
  protected sees(...texts: string[]): boolean {
    return texts.includes(this.next.text.toLowerCase())
  }

  protected accept(...texts: string[]): string | undefined {
    return this.sees(...texts) ? this.advance().text.toLowerCase() : undefined
  }

  protected expect(...texts: string[]): string {
    return this.accept(...texts) ?? this.stumble()
  }

  protected acceptKind(kind: TokenKind): boolean {
    return this.next.kind === kind && this.advance().kind === kind
  }

  protected take(kind: TokenKind): string {
    return this.next.kind === kind ? this.advance().text : this.stumble()
  }

  protected advance(): Token {
    const taken = this.next
    do this.next = tokenAt(this.#query, this.next.from + this.next.text.length)
    while (this.next.kind === 'blank')
    return taken
  }

  protected stumble(): never {
    const { kind, from } = this.next
    const rest = this.#query.slice(from, from + 24).trim()
    return refuse(`is not LogQL: ${kind === 'end' ? 'it ends too soon' : `check it from "${rest}"`}`)
  }
}
