/** Text that GitHub shows as it is, in a paragraph or a table's cell. */
export function text(value: string): string {
  return oneLine(value)
    .replace(/[\\`*[\]<>|~&$]|(?<![a-z0-9])_|_(?![a-z0-9])|^[#+-]/gi, '\\$&')
    .replace(/^(\d+)([.)])/, '$1\\$2')
}

/** A code span for a table's cell, where a bar would end the cell even between backticks. */
export function code(value: string): string {
  const longestRun = Math.max(0, ...(value.match(/`+/g) ?? []).map((run) => run.length))
  const fence = '`'.repeat(longestRun + 1)
  const padding = longestRun > 0 ? ' ' : ''
  return fence + padding + oneLine(value).replaceAll('|', '\\|') + padding + fence
}

export function table(head: string[], rows: string[][]): string {
  const line = (cells: string[]): string => `|${cells.map((cell) => (cell ? ` ${cell} ` : ' ')).join('|')}|`
  return [line(head), `|${'---|'.repeat(head.length)}`, ...rows.map(line)].join('\n')
}

/** The anchor that GitHub gives to the first heading with this text. */
export function anchorOf(heading: string): string {
  return heading
    .toLowerCase()
    .replace(/[^\p{L}\p{N}_ -]/gu, '')
    .replaceAll(' ', '-')
}

function oneLine(value: string): string {
  return value.replace(/\s*[\r\n]\s*/g, ' ').trim()
}
