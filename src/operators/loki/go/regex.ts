/**
 * Decides whether Go would compile a regular expression, in one pass and without compiling it. RegExp cannot stand in:
 * its syntax differs, and it can backtrack for hours. Nor can a port of RE2, which builds a program of a million steps
 * from 7 KB of repetitions.
 */

import { attempt, matchAt, Refusal, refuse } from './refusal.ts'
import { readClass, readEscape } from './regex-classes.ts'

const MAX_REPEAT = 1000
/** These three are below Go's own limits, which it measures after optimising. */
const MAX_HEIGHT = 900
const MAX_STEPS = 1_000_000
const MAX_UNICODE_CLASSES = 10_000

const REPEAT = /(?:([*+?])|\{(0|[1-9]\d*)(?:(,)(0|[1-9]\d*)?)?\})\??/y
const OPENING = /\((?:\?(?:P?<(\w+)>|[imsU]*(?:-[imsU]+)?([:)]))|(?!\?))/y
const QUOTED = /\\Q(.*?)(?:\\E|$)/sy
const ANCHOR = /[$^]|\\[ABz]/y

export interface Regex {
  problem?: string
  matchesEmpty?: boolean
  /** Those of its named groups. */
  names?: string[]
}

/** What is known of a part of the expression. */
interface Part {
  matchesEmpty: boolean
  /** The largest product of nested counts. */
  repeats: number
  steps: number
  height: number
}

interface Group {
  alternatives: Part[]
  sequence: Part[]
  captures?: boolean
}

const CHARACTER: Part = { matchesEmpty: false, repeats: 1, steps: 1, height: 1 }
const EMPTY: Part = { ...CHARACTER, matchesEmpty: true }

export function readRegex(regex: string): Regex {
  const result = attempt(() => new Reader(regex).read())
  return result instanceof Refusal ? { problem: result.message } : result
}

class Reader {
  readonly #regex: string
  readonly #lastNameEnd: number
  readonly #outer: Group[] = []
  readonly #names: string[] = []
  #group: Group = { alternatives: [], sequence: [] }
  #at = 0

  constructor(regex: string) {
    this.#regex = regex
    this.#lastNameEnd = regex.lastIndexOf(':]')
  }

  read(): Regex {
    while (this.#at < this.#regex.length) this.#piece()
    if (this.#outer.length > 0) refuse('lacks a )')
    const { matchesEmpty, steps, height } = closed(this.#group)
    if (height > MAX_HEIGHT) refuse('is nested too deeply')
    if (steps > MAX_STEPS || this.#regex.split(/\\p/i).length > MAX_UNICODE_CLASSES) refuse('is too large')
    return { matchesEmpty, names: this.#names }
  }

  #take(pattern: RegExp): RegExpExecArray | null {
    const found = matchAt(pattern, this.#regex, this.#at)
    this.#at += found?.[0].length ?? 0
    return found
  }

  #piece(): void {
    const { sequence, alternatives } = this.#group
    const repeat = this.#take(REPEAT)
    const quoted = repeat ? undefined : this.#take(QUOTED)?.[1]
    if (repeat) {
      const again = this.#take(REPEAT)
      if (again) refuse(`repeats a repetition in ${repeat[0]}${again[0]}`)
      sequence.push(repeated(sequence.pop() ?? refuse(`has nothing for ${repeat[0]} to repeat`), repeat))
    } else if (quoted !== undefined) for (const _ of quoted) sequence.push(CHARACTER)
    else if (this.#take(/\|/y)) alternatives.push(joined(sequence.splice(0), 'every'))
    else if (this.#take(/\)/y)) {
      const inner = closed(this.#group)
      this.#group = this.#outer.pop() ?? refuse('lacks a (')
      this.#group.sequence.push(inner)
    } else if (this.#regex[this.#at] === '(') this.#open()
    else sequence.push(this.#atom())
  }

  #open(): void {
    const written = this.#regex.slice(this.#at, this.#at + 4)
    const [, name, afterFlags] = this.#take(OPENING) ?? refuse(`uses ${written} in a way that Go does not know`)
    if (afterFlags === ')') return
    if (name) this.#names.push(name)
    if (this.#outer.push(this.#group) > MAX_HEIGHT) refuse('is nested too deeply')
    this.#group = { alternatives: [], sequence: [], captures: !afterFlags }
  }

  #atom(): Part {
    if (this.#take(ANCHOR)) return EMPTY
    if (this.#regex[this.#at] === '[') this.#at = readClass(this.#regex, this.#at, this.#lastNameEnd).end
    else if (!this.#take(/\\b|[^\\]/uy)) this.#at = readEscape(this.#regex, this.#at).end
    return CHARACTER
  }
}

function repeated(part: Part, [written, sign, from, comma, to]: RegExpExecArray): Part {
  const min = sign ? Number(sign === '+') : Number(from)
  const count = sign ? 1 : Number(to ?? (comma ? Math.max(min, 1) : min))
  if (count < min) refuse(`has the counts of ${written} in the wrong order`)
  const repeats = Math.max(1, count * part.repeats)
  if (repeats > MAX_REPEAT) refuse(`repeats something more than ${MAX_REPEAT} times, with ${written}`)
  const steps = Math.max(count, 1) * (part.steps + 1) + 1
  return { matchesEmpty: min === 0 || part.matchesEmpty, repeats, steps, height: part.height + 1 }
}

function closed({ alternatives, sequence, captures }: Group): Part {
  const part = joined([...alternatives, joined(sequence, 'every')], 'some')
  const steps = part.steps + alternatives.length + (captures ? 2 : 0)
  return { ...part, steps, height: part.height + (captures ? 1 : 0) }
}

/** @param needed how many of the parts have to match */
function joined(parts: Part[], needed: 'every' | 'some'): Part {
  if (parts.length < 2) return parts[0] ?? EMPTY
  return {
    matchesEmpty: parts[needed](({ matchesEmpty }) => matchesEmpty),
    repeats: parts.reduce((most, { repeats }) => Math.max(most, repeats), 1),
    steps: parts.reduce((sum, { steps }) => sum + steps, 0),
    height: parts.reduce((most, { height }) => Math.max(most, height), 0) + 1,
  }
}
