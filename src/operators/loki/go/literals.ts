/** Go's names, strings and numbers, which both templates and LogQL use. */

import { refuse } from './refusal.ts'

/** Loki's Go knows Unicode 15 and Node a later one, whose new letters and digits are all among these. */
const TOO_NEW = /[\u088f\u0c5c\u0cdc\u1c89\u1c8a\ua7cb-\ua7cf\ua7d2\ua7d4\ua7da-\ua7dc\ua7f1\u{10000}-\u{10ffff}]/u

/** The source of a pattern for one character of a name. It needs the flag `u`. */
export const NAME_CHARACTER = `(?:(?!${TOO_NEW.source})[\\p{L}\\p{Nd}_])`

export const STRING = /"[^"\\\n]*(?:\\[^\n][^"\\\n]*)*"|`[^`]*`/

const ESCAPED = new Map([...'abfnrtv\\"'].map((letter, index) => [letter, '\x07\b\f\n\r\t\v\\"'.charAt(index)]))
const ESCAPE = /\\(?:([0-3][0-7]{2})|x([\da-fA-F]{2})|u([\da-fA-F]{4})|U([\da-fA-F]{8})|(.))|[^\\]+/gsu

/** The bytes of a string that `STRING` matches. */
export function unquote(literal: string, at?: number): Buffer {
  const body = literal.slice(1, -1)
  if (literal.startsWith('`')) return Buffer.from(body)
  const pieces = Array.from(body.matchAll(ESCAPE), ([written, octal, byte, short, long = short, letter]) => {
    if (octal || byte) return Buffer.of(octal ? Number.parseInt(octal, 8) : Number.parseInt(byte ?? '', 16))
    if (!long && !letter) return Buffer.from(written)
    return Buffer.from(
      (long ? characterOf(Number.parseInt(long, 16)) : ESCAPED.get(letter ?? '')) ??
        refuse(`has ${written} between double quotes. Double the backslash, or quote with backticks`, at),
    )
  })
  return Buffer.concat(pieces)
}

function characterOf(code: number): string | undefined {
  return code > 0x10ffff || (code >= 0xd800 && code < 0xe000) ? undefined : String.fromCodePoint(code)
}

/** Whether this is one character in single quotes. */
export function isRune(literal: string): boolean {
  const code = /^'\\(?:u([\da-fA-F]{4})|U([\da-fA-F]{8}))'$/.exec(literal)
  if (code) return characterOf(Number.parseInt(code[1] ?? code[2] ?? '', 16)) !== undefined
  return /^'(?:[^'\\]|\\(?:[abfnrtv\\']|[0-3][0-7]{2}|x[\da-fA-F]{2}))'$/u.test(literal)
}

/** An underscore may stand only between two digits, or after the prefix of a base. Else the text is no number. */
function withoutUnderscores(text: string): string {
  const misplaced = /^[-+]?0x/i.test(text) ? /(?<![\da-fx])_|_(?![\da-f])/i : /(?<![\dob])_|_(?!\d)/i
  return misplaced.test(text) ? '' : text.replaceAll('_', '')
}

/** Whether this is a whole number that fits in 64 bits, in any base. */
export function isInteger(text: string): boolean {
  const found = /^([-+]?)(0x[\da-f]+|0b[01]+|0o?[0-7]+|0|[1-9]\d*)$/i.exec(withoutUnderscores(text))
  const [, sign, written = ''] = found ?? []
  const digits = written.replace(/^0(?=\d)/, '0o').replace(/^(0[xbo])0+(?=.)/i, '$1')
  if (!found || digits.length > 66) return false
  return BigInt(digits) < (sign === '-' ? 2n ** 63n + 1n : sign === '+' ? 2n ** 63n : 2n ** 64n)
}

/** Whether this is a decimal or hexadecimal number that fits in a float64. */
export function isFloat(text: string): boolean {
  const plain = withoutUnderscores(text)
  if (/^[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?$/i.test(plain)) return Number.isFinite(Number(plain))
  const [, whole, fraction = '', exponent] = /^[-+]?0x([\da-f]*)(?:\.([\da-f]*))?p([-+]?\d+)$/i.exec(plain) ?? []
  if (!whole && !fraction) return false
  const digits = `${whole}${fraction}`.replace(/^0+/, '')
  const leading = Number.parseInt(digits.slice(0, 15).padEnd(15, '0'), 16) / 16 ** 14
  return !digits || Number.isFinite(leading * 2 ** (Number(exponent) + 4 * (digits.length - fraction.length - 1)))
}
