// Writes what gopkg.in/ini.v1, with the default options that Grafana gives it, reads back.

import { InvalidInput } from 'keelson'
import { compareText, type Path, type StringMap } from 'keelson/kube'

export type Ini = Record<string, StringMap>

/** Its keys come first, under no header. */
const TOP_SECTION = 'global'

/** @throws InvalidInput for a name or a value that the format cannot contain */
export function formatIni(ini: Ini, at: Path): string {
  const sections = sorted(ini).filter(([, settings]) => Object.keys(settings).length > 0)
  return [...sections.filter(([name]) => name === TOP_SECTION), ...sections.filter(([name]) => name !== TOP_SECTION)]
    .map(([name, settings]) => formatSection(name, settings, [...at, name]))
    .join('')
}

function sorted<T>(map: Record<string, T>): [string, T][] {
  return Object.entries(map).sort(([a], [b]) => compareText(a, b))
}

function formatSection(name: string, settings: StringMap, at: Path): string {
  if (!/^[^\r\n]+$/.test(name)) refuse(at, "a section's name must be one line of text")
  const lines = sorted(settings).map(([key, value]) => {
    if (!/^[^"`#;[=:\r\n][^=:\r\n]*$/.test(trimmed(key)) || /[\r\n]/.test(key))
      refuse([...at, key], 'a key must be one line without = and :, and cannot start with a quote, #, ; or [')
    return `${key} = ${formatValue(value, [...at, key])}\n`
  })
  return `${name === TOP_SECTION ? '' : `[${name}]\n`}${lines.join('')}\n`
}

const QUOTES = ['"""', '`']

function formatValue(value: string, at: Path): string {
  // The reader drops the space around a value, and so the line break that ends a YAML block.
  const text = trimmed(value)
  const isPlain = !/[#;\r\n]|\\$|^("""|`)/.test(text)
  if (isPlain || QUOTES.some((quote) => isQuoted(text, quote))) return value
  const quote = QUOTES.find((candidate) => fitsIn(text, candidate))
  return quote ? quote + text + quote : refuse(at, 'a value of several lines cannot contain both """ and `')
}

/** Go's idea of space is Unicode's, and not that of `trim`. A line break at the start stays, since it ends the value. */
function trimmed(value: string): string {
  const characters = [...value]
  const isSpace = (character: string): boolean => /\p{White_Space}/u.test(character)
  const start = characters.findIndex((character) => character === '\n' || !isSpace(character))
  return characters.slice(start, characters.findLastIndex((character) => !isSpace(character)) + 1).join('')
}

/** Grafana's manual tells users to quote such values themselves, and those quotes are not meant as text. */
function isQuoted(text: string, quote: string): boolean {
  if (text.length < 2 * quote.length || !text.startsWith(quote) || !text.endsWith(quote)) return false
  return fitsIn(text.slice(quote.length, -quote.length), quote)
}

/** A quoted value ends at the last quote of the first line that has one. */
function fitsIn(text: string, quote: string): boolean {
  return !text.slice(0, text.lastIndexOf('\n') + 1).includes(quote)
}

function refuse(path: Path, message: string): never {
  throw new InvalidInput('InvalidSpec', { path, message })
}
