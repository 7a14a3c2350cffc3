import { promDuration } from '../api/rules.ts'
import { refuse } from './refusal.ts'
import { readRegex } from './regex.ts'

export function isPromDuration(text: string): boolean {
  return text !== '' && promDuration.safeParse(text).success
}

const ESCAPED = new Map([...'abfnrtv\\"'].map((letter, index) => [letter, '\x07\b\f\n\r\t\v\\"'.charAt(index)]))

/** Strings are Go's. */
export function unquote(literal: string): string {
  const body = literal.slice(1, -1)
  if (literal.startsWith('`')) return body
  const escapes = /\\(?:([0-3][0-7]{2})|(x[\da-fA-F]{2}|u[\da-fA-F]{4}|U00(?:0[\da-fA-F]|10)[\da-fA-F]{4})|(.))/gs
  return body.replace(escapes, (written, octal?: string, hex?: string, letter?: string) => {
    if (octal) return String.fromCodePoint(Number.parseInt(octal, 8))
    if (hex) return String.fromCodePoint(Number.parseInt(hex.slice(1), 16))
    return (
      ESCAPED.get(letter ?? '') ??
      refuse(`has ${written} between double quotes. Double the backslash, or quote with backticks`)
    )
  })
}

export function checkRegex(regex: string): void {
  const { problem } = readRegex(regex)
  if (problem) refuse(`has a regular expression that ${problem}: ${regex.slice(0, 40)}`)
}

export function checkCaptures(regex: string): void {
  checkRegex(regex)
  if (!/\(\?P?</.test(regex)) refuse('regexp needs a named group, such as (?P<status>[0-9]+)')
}
