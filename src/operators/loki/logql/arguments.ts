/**
 * The little languages inside a query's strings. Loki reads some when it loads a rule, and the others at each
 * evaluation, which then fails.
 */

import { BlockList, isIP } from 'node:net'
import { refuse } from '../go/refusal.ts'
import { readRegex } from '../go/regex.ts'
import { type Dialect, templateProblem } from '../go/template.ts'
import { words } from './tokens.ts'

const FORMATTING: Dialect = {
  functions: new Set([
    ...words('__line__ __timestamp__ ToLower ToUpper Replace Trim TrimLeft TrimRight TrimPrefix TrimSuffix TrimSpace'),
    ...words('lower upper title trunc substr contains hasPrefix hasSuffix indent nindent replace repeat count'),
    ...words('trim trimAll trimSuffix trimPrefix alignLeft alignRight regexReplaceAll regexReplaceAllLiteral'),
    ...words('b64enc b64dec urlencode urldecode fromJson default bytes duration duration_seconds'),
    ...words('int float64 add sub mul div mod addf subf mulf divf max min maxf minf ceil floor round'),
    ...words('now date toDate toDateInZone unixEpoch unixEpochMillis unixEpochNanos unixToTime'),
  ]),
  variables: [],
  advice: 'A label is .NAME',
}

const CAPTURE = /<[a-zA-Z_]\w*>/g

/** Returns the names of its groups. */
export function regex(text: string, written = text): string[] {
  const { problem, names = [] } = readRegex(text)
  return problem ? refuse(`has a regular expression that ${problem}: ${written.slice(0, 40)}`) : names
}

export function captures(text: string): void {
  const names = regex(text)
  if (names.length === 0) refuse('regexp needs a named group, such as (?P<status>[0-9]+)')
  requireDistinct('regexp', names)
}

export function pattern(text: string): void {
  const names = namedCaptures(text)
  if (names.length === 0) refuse('pattern needs a capture, such as <status>')
  requireDistinct('pattern', names)
}

export function linePattern(text: string): void {
  const [name] = namedCaptures(text)
  if (name) refuse(`has ${name} in a filter by pattern, which takes only <_>`)
}

function namedCaptures(text: string): string[] {
  const [adjacent] = new RegExp(CAPTURE.source.repeat(2)).exec(text) ?? []
  if (adjacent) refuse(`has a pattern with nothing between the captures ${adjacent}`)
  return (text.match(CAPTURE) ?? []).filter((name) => name !== '<_>')
}

export function template(stage: 'line' | 'label', text: string): void {
  const problem = templateProblem(text, stage, FORMATTING)
  if (problem) refuse(`in ${stage}_format, ${problem}`)
}

export function formattedLabels(names: string[]): void {
  if (names.includes('__error__')) refuse('label_format cannot set __error__')
  requireDistinct('label_format', names)
}

function requireDistinct(stage: string, names: string[]): void {
  const twice = names.toSorted().find((name, index, sorted) => name === sorted[index + 1])
  if (twice) refuse(`${stage} names ${twice} twice`)
}

export function jsonPath(text: string): void {
  const steps = text.replace(/"[^"\]]*["\]]|([a-zA-Z_]\w*)|\d+/g, (_, field) => (field ? 'f' : '0'))
  if (!/^(?:f|\[0\])(?:\.f|\[0\])*$/.test(steps.replace(/[ \t\n]/g, '')))
    refuse(`json cannot follow the path ${text.slice(0, 40)}. Write it as a.b[0]["c-d"]`)
}

export function logfmtKey(text: string): void {
  const steps = text.replace(/"[^"\]]*["\]]?|([a-zA-Z_]\w*)/g, (_, key) => (key ? 'k' : '"'))
  if (!/^[k"]"*$/.test(steps.replace(/[ \t\n]/g, '')))
    refuse(`logfmt cannot look for the key ${text.slice(0, 40)}. Put it in double quotes, inside backticks`)
}

export function addresses(text: string): void {
  if (!isIP(text) && !isNetwork(text) && !isRange(text))
    refuse(`ip() takes an address, a network such as 10.0.0.0/8 or a range, and not ${text.slice(0, 40)}`)
}

function isNetwork(text: string): boolean {
  const [, address = '', bits] = /^([^/%]+)\/(0|[1-9]\d*)$/.exec(text) ?? []
  return isIP(address) > 0 && Number(bits) <= (isIP(address) === 4 ? 32 : 128)
}

function isRange(text: string): boolean {
  const [, from = '', to = ''] = /^([^-]+)-(.+)$/.exec(text) ?? []
  try {
    new BlockList().addRange(from, to, isIP(from) === 4 ? 'ipv4' : 'ipv6')
    return true
  } catch {
    return false
  }
}
