/**
 * An alert's labels and annotations are Go templates, and one that does not parse keeps the ruler from loading the rules
 * of any tenant. This finds the usual mistakes. It is not a parser, and where in doubt it accepts.
 */

/** The ruler defines `$externalURL` when it fills a template in, but not when it checks one. */
const GIVEN_VARIABLES = ['$', '$labels', '$externalLabels', '$value']
const BLOCKS = ['if', 'range', 'with', 'block', 'define']
const KNOWN_WORDS = new Set([
  ...BLOCKS,
  ...'else end break continue template nil true false'.split(' '),
  ...'and or not eq ne lt le gt ge call index slice len print printf println html js urlquery'.split(' '),
  ...'query first label value strvalue args sortByLabel graphLink tableLink pathPrefix externalURL'.split(' '),
  ...'match reReplaceAll safeHtml title toUpper toLower stripPort stripDomain urlQueryEscape'.split(' '),
  ...'humanize humanize1024 humanizeDuration humanizePercentage humanizeTimestamp'.split(' '),
  ...'now toTime toDuration parseDuration'.split(' '),
])

const LITERAL = /"(?:[^"\\\n]|\\.)*"|`[^`]*`|'(?:[^'\\\n]|\\.)*'/.source
/** What follows `{{`, up to and with the `}}` that is outside any literal or comment. */
const ACTION = new RegExp(`(?:-\\s)?/\\*[^]*?\\*/(?:\\s-)?}}|(?!(?:-\\s)?/\\*)((?:${LITERAL}|[^"'\`{}])*)}}`, 'y')
const NAME = /(?<![\p{L}\p{N}_.$])[$\p{L}_][\p{L}\p{N}_]*/gu

export function templateProblem(text: string): string | undefined {
  const variables = new Set(GIVEN_VARIABLES)
  let depth = 0
  for (let start = text.indexOf('{{'); start >= 0; start = text.indexOf('{{', ACTION.lastIndex)) {
    ACTION.lastIndex = start + 2
    const action = ACTION.exec(text)
    if (!action) return 'has a {{ that is not closed by }}'
    const code = action[1]?.replace(new RegExp(LITERAL, 'g'), '""') ?? ''
    const names = code.match(NAME) ?? []
    const assigned = code.slice(0, Math.max(0, code.indexOf('='))).match(NAME) ?? []
    for (const name of assigned) variables.add(name)
    const unknown = names.find((name) => !(name.startsWith('$') ? variables : KNOWN_WORDS).has(name))
    if (unknown) return `uses ${unknown}, which the ruler does not know. A label is $labels.NAME, and the result $value`
    depth += Number(BLOCKS.includes(names[0] ?? '')) - Number(names[0] === 'end')
    if (depth < 0) return 'has an {{ end }} too many'
  }
  return depth > 0 ? 'lacks an {{ end }}' : undefined
}
