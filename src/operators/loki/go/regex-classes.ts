/** The character classes and escapes of Go's regular expressions. */

import { matchAt, refuse } from './refusal.ts'

/**
 * The categories and scripts of Unicode 15 that Loki knows in every place. It has two parsers, of which one takes no other
 * spelling, and the other no script of several words.
 */
const UNICODE_CLASSES = new Set(
  `Any C Cc Cf Cn Co Cs L LC Ll Lm Lo Lt Lu M Mc Me Mn N Nd Nl No P Pc Pd Pe Pf Pi Po Ps S Sc Sk Sm So Z Zl
  Zp Zs Adlam Ahom Arabic Armenian Avestan Balinese Bamum Batak Bengali Bhaiksuki Bopomofo Brahmi Braille
  Buginese Buhid Carian Chakma Cham Cherokee Chorasmian Common Coptic Cuneiform Cypriot Cyrillic Deseret
  Devanagari Dogra Duployan Elbasan Elymaic Ethiopic Georgian Glagolitic Gothic Grantha Greek Gujarati
  Gurmukhi Han Hangul Hanunoo Hatran Hebrew Hiragana Inherited Javanese Kaithi Kannada Katakana Kawi
  Kharoshthi Khmer Khojki Khudawadi Lao Latin Lepcha Limbu Lisu Lycian Lydian Mahajani Makasar Malayalam
  Mandaic Manichaean Marchen Medefaidrin Miao Modi Mongolian Mro Multani Myanmar Nabataean Nandinagari
  Newa Nko Nushu Ogham Oriya Osage Osmanya Palmyrene Phoenician Rejang Runic Samaritan Saurashtra Sharada
  Shavian Siddham Sinhala Sogdian Soyombo Sundanese Syriac Tagalog Tagbanwa Takri Tamil Tangsa Tangut
  Telugu Thaana Thai Tibetan Tifinagh Tirhuta Toto Ugaritic Vai Vithkuqi Wancho Yezidi Yi`.split(/\s+/),
)
const ASCII_CLASSES =
  /\[:\^?(?:alnum|alpha|ascii|blank|cntrl|digit|graph|lower|print|punct|space|upper|word|xdigit):\]/y

const CONTROLS = new Map([...'afnrtv'].map((letter, index) => [letter, '\x07\f\n\r\t\v'.charCodeAt(index)]))
const ESCAPE =
  /\\(?:(?<octal>0[0-7]{0,2}|[1-7][0-7]{1,2})|x(?<hex>[\da-fA-F]{2}|\{[\da-fA-F]+\})|[pP](?<name>\{\^?\w*\}|\w)|(?<letter>.?))/suy

interface Element {
  end: number
  /** Undefined for a set of characters, such as `\d`. */
  code?: number
}

/** Reads from a backslash. */
export function readEscape(regex: string, at: number): Element {
  const { 0: written = '', groups: { octal, hex, name, letter = '' } = {} } = matchAt(ESCAPE, regex, at) ?? {}
  const end = at + written.length
  if (name ? UNICODE_CLASSES.has(name.replace(/[{^}]/g, '')) : /[dsw]/i.test(letter)) return { end }
  const code = codeOf(octal, hex, letter)
  return code <= 0x10ffff ? { end, code } : refuse(`uses ${written.slice(0, 40)} in a way that Go does not know`)
}

function codeOf(octal: string | undefined, hex: string | undefined, letter: string): number {
  if (octal) return Number.parseInt(octal, 8)
  if (hex) return Number.parseInt(hex.replace('{', ''), 16)
  return CONTROLS.get(letter) ?? (/[^\da-zA-Z\u0080-\uffff]/.test(letter) ? letter.charCodeAt(0) : Number.NaN)
}

/**
 * Reads from an opening bracket.
 *
 * @param lastNameEnd the offset of the last `:]`, since a search for each class would take quadratic time
 */
export function readClass(regex: string, start: number, lastNameEnd: number): Element {
  const first = start + (regex[start + 1] === '^' ? 2 : 1)
  let at = first
  while (at === first || regex[at] !== ']') {
    const low = readNamedClass(regex, at, lastNameEnd) ?? readMember(regex, at)
    const isRange = low.code !== undefined && regex[low.end] === '-' && regex[low.end + 1] !== ']'
    const high = isRange ? readMember(regex, low.end + 1) : low
    if (isRange && (high.code ?? -1) < (low.code ?? 0))
      refuse(`has a range that does not ascend, ${regex.slice(at, high.end)}`)
    at = high.end
  }
  return { end: at + 1 }
}

function readMember(regex: string, at: number): Element {
  if (regex[at] === '\\') return readEscape(regex, at)
  const code = regex.codePointAt(at) ?? refuse('lacks a ]')
  return { end: at + (code > 0xffff ? 2 : 1), code }
}

/** Go takes `[:` for the start of a name if `:]` follows anywhere. */
function readNamedClass(regex: string, at: number, lastNameEnd: number): Element | undefined {
  const known = matchAt(ASCII_CLASSES, regex, at)?.[0]
  if (known) return { end: at + known.length }
  if (regex.startsWith('[:', at) && lastNameEnd >= at + 2) refuse(`has an unknown class at ${regex.slice(at, at + 12)}`)
  return undefined
}
