import { NAME_CHARACTER, STRING } from '../go/literals.ts'

export const words = (text: string): string[] => text.split(' ')

/** No label can have these names. Those of functions are free. */
const RESERVED = words(
  'and or unless by without bool on ignoring group_left group_right offset unwrap json logfmt regexp pattern unpack ' +
    'line_format label_format decolorize drop keep variants of',
)

const DECIMAL = /(?:\d+(?:\.\d*)?|\.\d+)/.source
/** After a leading 0, Loki takes no 8 or 9, even before a unit. */
const NO_OCTAL = /(?!0[0-7]*[89]\d*(?![\d.]))/.source
/** The first that fits wins. */
const TOKEN_PATTERNS = {
  blank: /[ \t\r\n]+|(?:#|\/\/)[^\n]*|\/\*.*?(?:\*\/|$)/sy,
  string: new RegExp(STRING, 'y'),
  range: /\[\w*\]/y,
  flag: /--(?:strict|keep-empty)(?![\p{L}-])/uy,
  duration: new RegExp(`${NO_OCTAL}-?(?:${DECIMAL}(?:[nuµm]s|[smhdwy]))+|-0(?![\\d.nuµmshdwy])`, 'y'),
  // Loki takes 0B for the start of a binary number, and a P for an exponent.
  size: new RegExp(`${NO_OCTAL}(?!0B)${DECIMAL}(?:[kKMGT]i?B?|B)`, 'y'),
  number: /0x[\da-f_.]*p[-+]?[\d_]+|0[xob]|(?:\d[\d_]*(?:\.[\d_]*)?|\.\d[\d_]*)(?:[ep][-+]?[\d_]*)?/iy,
  name: new RegExp(`(?!\\p{Nd})${NAME_CHARACTER}+`, 'uy'),
  symbol: /[|!][=~>]|=~|[=<>]=|./sy,
}

export type TokenKind = keyof typeof TOKEN_PATTERNS | 'end'

export interface Token {
  kind: TokenKind
  text: string
  from: number
}

export function tokenAt(query: string, from: number): Token {
  for (const [kind, pattern] of Object.entries(TOKEN_PATTERNS) as [TokenKind, RegExp][]) {
    pattern.lastIndex = from
    const text = pattern.exec(query)?.[0]
    if (!text) continue
    const isSymbol = RESERVED.includes(text.toLowerCase()) || (text.startsWith('/*') && !text.includes('*/', 2))
    return { kind: isSymbol ? 'symbol' : kind, text, from }
  }
  return { kind: 'end', text: '', from }
}
