/**
 * Reads LogQL to find what would keep Loki from loading a rule file or from starting. Grafana's grammar for editors
 * does not serve: it refuses queries that Loki runs, such as those with an offset after unwrap.
 */

import { isUtf8 } from 'node:buffer'
import { isFloat, isInteger, unquote } from '../go/literals.ts'
import { attempt, Refusal, refuse } from '../go/refusal.ts'
import { readRegex } from '../go/regex.ts'
import * as check from './arguments.ts'
import { Cursor } from './cursor.ts'
import { isDuration, isPromDuration, isSize } from './literals.ts'
import { words } from './tokens.ts'

export interface Matcher {
  label: string
  operator: string
  value: string
}

export interface Query {
  /** Why Loki would refuse it. */
  problem?: string
  /** The matchers of each stream selector. */
  selectors: Matcher[][]
}

const MAX_QUERY_BYTES = 131_071

const COUNTING = words('count_over_time bytes_over_time bytes_rate')
const EITHER_WAY = words('rate absent_over_time')
const GROUPED = words('avg min max first last stddev stdvar quantile').map((name) => `${name}_over_time`)
const OVER_RANGE = [...COUNTING, ...EITHER_WAY, ...GROUPED, 'rate_counter', 'sum_over_time']
const RANKING = words('topk bottomk approx_topk')
const OVER_VECTOR = [...RANKING, ...words('sum avg min max count stddev stdvar sort sort_desc')]
const MATCHING = words('= != =~ !~')
const COMPARING = words('== != < <= > >=')
const LINE_FILTERS = words('|= != |~ !~ |> !>')

/** @param expected `LogExpr` is a stream selector alone */
export function analyzeQuery(text: string, expected: 'MetricExpr' | 'LogExpr'): Query {
  if (Buffer.byteLength(text) > MAX_QUERY_BYTES)
    return { problem: `is longer than Loki's limit of ${MAX_QUERY_BYTES} bytes`, selectors: [] }
  if (text.includes('\0')) return { problem: 'has a NUL character', selectors: [] }
  const reader = new Reader(text)
  const refusal = attempt(() => (expected === 'MetricExpr' ? reader.metricQuery() : reader.loneSelector()))
  return refusal instanceof Refusal ? { problem: refusal.message, selectors: [] } : { selectors: reader.selectors }
}

/** Each method reads one construct, or throws a Refusal. */
class Reader extends Cursor {
  readonly selectors: Matcher[][] = []

  metricQuery(): void {
    this.#expression()
    this.take('end')
  }

  loneSelector(): void {
    const starts = this.sees('{')
    if (starts) this.#selector()
    if (!starts || this.next.kind !== 'end') refuse('must be a stream selector alone, such as {app="a"}')
  }

  /** Returns whether it is a plain number. Nothing is evaluated, so precedence matters only to that. */
  #expression(): boolean {
    const sides: boolean[] = []
    do {
      if (sides.length > 0) this.#vectorMatching()
      let isNumber = this.#operand()
      while (this.accept(...COMPARING, ...'+-*/%^')) {
        this.#vectorMatching()
        isNumber = this.#operand() && isNumber
      }
      sides.push(isNumber)
    } while (this.accept('and', 'or', 'unless'))
    if (sides.length > 1 && sides.includes(true))
      refuse('cannot have a plain number beside and, or or unless. Write it as vector(0)')
    return sides.includes(true)
  }

  #vectorMatching(): void {
    this.accept('bool')
    if (!this.accept('on', 'ignoring')) return
    this.#labels()
    if (this.accept('group_left', 'group_right') && this.sees('(')) this.#labels()
  }

  #operand(): boolean {
    if (this.sees('{')) refuse('must be a metric query, such as count_over_time({app="a"}[5m]), and not a log query')
    if (this.sees('(')) return this.enclosed(() => this.#expression())
    if (this.next.kind !== 'name') {
      this.#signedNumber()
      return true
    }
    const name = this.accept(...OVER_RANGE, ...OVER_VECTOR, 'vector', 'label_replace') ?? this.stumble()
    if (OVER_RANGE.includes(name)) this.#rangeAggregation(name)
    else if (OVER_VECTOR.includes(name)) this.#vectorAggregation(name)
    else this.enclosed(() => (name === 'vector' ? this.#number() : this.#labelReplace()))
    return false
  }

  #labelReplace(): void {
    this.#expression()
    for (const role of ['target', 'replacement', 'source', 'regex']) {
      this.expect(',')
      const value = role === 'regex' ? this.#text() : this.#string()
      if (role === 'regex') check.regex(`^(?:${value})$`, value)
    }
  }

  #vectorAggregation(name: string): void {
    const leading = this.#grouping()
    this.enclosed(() => {
      if (RANKING.includes(name)) {
        const { text } = this.advance()
        if (!/^(?:0+[1-7][0-7]*|[1-9]\d*)$/.test(text) || !isInteger(`+${text.replace(/^0+/, '')}`))
          refuse(`${name} needs a whole number above 0 first`)
        this.expect(',')
      }
      this.#expression()
    })
    const grouping = leading ?? this.#grouping()
    if ((name === 'approx_topk' && grouping) || (name.startsWith('sort') && grouping?.length))
      refuse(`${name} takes no by or without`)
  }

  #rangeAggregation(name: string): void {
    const unwraps = this.enclosed(() => {
      const hasNumber = this.next.kind === 'number'
      if (hasNumber !== (name === 'quantile_over_time'))
        refuse('only quantile_over_time takes a number first, and it needs one')
      if (hasNumber) {
        this.#number()
        this.expect(',')
      }
      return this.#logRange()
    })
    if (unwraps && COUNTING.includes(name)) refuse(`${name} counts lines, and cannot follow unwrap`)
    if (!unwraps && ![...COUNTING, ...EITHER_WAY].includes(name)) refuse(`${name} needs "| unwrap LABEL"`)
    if (this.#grouping() && !GROUPED.includes(name))
      refuse(`${name} takes no by or without. Put it inside sum by (...) (...)`)
  }

  /** Returns whether it unwraps. The stages come all before the range or all after it. */
  #logRange(): boolean {
    let open = 0
    while (this.accept('(')) open++
    this.#selector()
    const stages = this.#stages()
    const isEnclosed = open > 0 && this.accept(')')
    if (isEnclosed) open--
    if (!isPromDuration(this.next.text.slice(1, -1))) this.stumble()
    this.take('range')
    if (this.accept('offset') && !this.#acceptDuration()) this.stumble()
    const later = stages.length > 0 ? [] : this.#stages()
    if (isEnclosed && later.some((stage) => stage !== 'unwrap'))
      refuse('has stages outside the parentheses around their selector')
    for (; open > 0; open--) this.expect(')')
    return [...stages, ...later].includes('unwrap')
  }

  #selector(): void {
    this.expect('{')
    const matchers = this.sees('}') ? [] : this.list(() => this.#matcher(this.take('name')))
    this.expect('}')
    if (matchers.every(matchesAbsent))
      refuse('needs a matcher that an absent label does not satisfy, such as app="a" or app=~".+"')
    this.selectors.push(matchers)
  }

  #matcher(label: string, operator = this.expect(...MATCHING)): Matcher {
    const value = operator.endsWith('~') ? this.#text() : this.#string()
    if (operator.endsWith('~')) check.regex(value)
    return { label, operator, value }
  }

  #stages(): string[] {
    const stages: string[] = []
    while (this.sees('|', ...LINE_FILTERS)) {
      stages.push(this.accept('|') ? this.#stage() : this.#lineFilter())
      if (stages.at(-1) === 'unwrap') break
    }
    // Only label filters may follow unwrap.
    while (this.accept('|')) this.#labelFilters()
    return stages
  }

  #lineFilter(): string {
    const operator = this.advance().text
    do {
      if (this.sees('ip') && !operator.endsWith('=')) refuse('can have ip() only after |= or !=')
      if (this.sees('ip')) this.#address()
      else if (operator.endsWith('~')) check.regex(this.#text())
      else if (operator.endsWith('>')) check.linePattern(this.#text())
      else this.#string()
    } while (this.accept('or'))
    return operator
  }

  #stage(): string {
    const readers: Record<string, () => unknown> = {
      json: () => this.#extractions(check.jsonPath),
      logfmt: () => {
        while (this.next.kind === 'flag') this.advance()
        this.#extractions(check.logfmtKey)
      },
      regexp: () => check.captures(this.#text()),
      pattern: () => check.pattern(this.#text()),
      unpack: () => undefined,
      decolorize: () => undefined,
      line_format: () => check.template('line', this.#string()),
      label_format: () => check.formattedLabels(this.list(() => this.#labelFormat())),
      drop: () => this.#labelsOrMatchers(),
      keep: () => this.#labelsOrMatchers(),
      unwrap: () => this.#unwrapped(),
    }
    const name = this.accept(...Object.keys(readers))
    if (name) readers[name]?.()
    else this.#labelFilters()
    return name ?? 'filter'
  }

  #extractions(checkSource: (source: string) => void): void {
    if (this.next.kind === 'name') this.#eachLabel((label) => checkSource(this.accept('=') ? this.#string() : label))
  }

  #labelFormat(): string {
    const label = this.take('name')
    this.expect('=')
    if (!this.acceptKind('name')) check.template('label', this.#string())
    return label
  }

  #labelsOrMatchers(): void {
    this.#eachLabel((label) => this.sees(...MATCHING) && this.#matcher(label))
  }

  #unwrapped(): void {
    const converts = this.sees('bytes', 'duration', 'duration_seconds')
    this.take('name')
    if (converts && this.sees('(')) this.enclosed(() => this.take('name'))
  }

  #labelFilters(): void {
    do this.sees('(') ? this.enclosed(() => this.#labelFilters()) : this.#labelFilter()
    while (this.accept('and', 'or', ',') || this.sees('(') || this.next.kind === 'name')
  }

  #labelFilter(): void {
    const label = this.take('name')
    const operator = this.expect(...MATCHING, ...COMPARING)
    const isMatching = MATCHING.includes(operator)
    if (operator.endsWith('~') || (isMatching && this.next.kind === 'string')) this.#matcher(label, operator)
    else if (isMatching && this.sees('ip')) this.#address()
    else if (!this.#acceptDuration() && !(isSize(this.next.text) && this.acceptKind('size'))) this.#signedNumber()
  }

  #address(): void {
    this.expect('ip')
    check.addresses(this.enclosed(() => this.#string()))
  }

  #grouping(): string[] | undefined {
    return this.accept('by', 'without') ? this.#labels() : undefined
  }

  #labels(): string[] {
    return this.enclosed(() => (this.sees(')') ? [] : this.list(() => this.take('name'))))
  }

  #eachLabel(readRest: (label: string) => unknown): void {
    this.list(() => readRest(this.take('name')))
  }

  #signedNumber(): void {
    this.accept('+', '-')
    this.#number()
  }

  #number(): void {
    // The scanner takes a whole number with a leading 0 for an octal one.
    if (!isFloat(this.next.text) || (/^0[\d_]*$/.test(this.next.text) && /[89]/.test(this.next.text))) this.stumble()
    this.take('number')
  }

  #acceptDuration(): boolean {
    return isDuration(this.next.text) && this.acceptKind('duration')
  }

  /** Escapes can put any byte in a string, which a regular expression or a pattern may not have. */
  #text(): string {
    const bytes = unquote(this.take('string'))
    return isUtf8(bytes) ? bytes.toString() : refuse('has escapes that make no UTF-8. Quote with backticks')
  }

  #string(): string {
    return unquote(this.take('string')).toString()
  }
}

function matchesAbsent({ operator, value }: Matcher): boolean {
  const matches = operator.endsWith('~') ? readRegex(value).matchesEmpty : value === ''
  return matches !== operator.startsWith('!')
}
