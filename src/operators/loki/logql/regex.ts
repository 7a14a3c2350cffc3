const REGEX_PIECES = new RegExp(
  [
    /\\Q.*?(?:\\E|$)|\\[pPx]\{[\w^]*\}|\\(?:[pP]\w|x\w\w|[0-7]{2,3}|.)/s,
    /\[\^?\]?(?:\[:\^?[a-z]+:\]|\\.|[^\]\\])*\]/s,
    /\(\?(?:P?<\w+>|[imsU-]*[:)])?/,
    /(?<repeat>[*+?]|\{(?:0|[1-9]\d*)(?:,\d*)?\})\??/,
    /./s,
  ]
    .map(({ source }) => source)
    .join('|'),
  'gs',
)

/**
 * Finds the common mistakes in a regular expression of Go's, and no others. RegExp cannot stand in: its syntax differs,
 * and it can backtrack for hours even on an empty text.
 */
export function readRegex(regex: string): { problem?: string; matchesEmpty?: boolean } {
  // Whether each part matches an empty text: an earlier alternative, this one up to its last atom, and that atom.
  type Group = { earlier: boolean; before: boolean; last?: boolean }
  const ended = ({ earlier, before, last = true }: Group): boolean => earlier || (before && last)
  const outer: Group[] = []
  let group: Group = { earlier: false, before: true }
  const add = (last?: boolean): void => {
    group = { ...group, before: group.before && (group.last ?? true), last }
  }
  for (const { 0: piece, groups } of regex.matchAll(REGEX_PIECES)) {
    const problem = pieceProblem(piece, groups?.repeat !== undefined && group.last === undefined)
    if (problem) return { problem }
    if (groups?.repeat) {
      group.last ||= /^([*?]|\{0)/.test(piece)
      add()
    } else if (piece === '|') group = { earlier: ended(group), before: true }
    else if (piece === ')') {
      const inner = ended(group)
      const parent = outer.pop()
      if (!parent) return { problem: 'lacks a (' }
      group = parent
      add(inner)
    } else if (!piece.startsWith('(')) add(/^([$^]|\\[ABz]|\\Q(\\E)?)$/.test(piece))
    else if (!piece.endsWith(')')) {
      outer.push(group)
      group = { earlier: false, before: true }
    }
  }
  return outer.length > 0 ? { problem: 'lacks a )' } : { matchesEmpty: ended(group) }
}

function pieceProblem(piece: string, repeatsNothing: boolean): string | undefined {
  if (repeatsNothing) return `has nothing for ${piece} to repeat`
  if (piece === '[') return 'lacks a ]'
  const isUnknown = piece === '(?' || /^\\(?![0aftnrvdDsSwWAbBzQ])[a-zA-Z\d]?$/.test(piece)
  return isUnknown ? `uses ${piece} in a way that Go does not know` : undefined
}
