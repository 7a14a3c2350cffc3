import { keyOf } from '../../kube/objects.ts'
import type { TracedRead, TraceRecord } from '../../runtime/trace/trace.ts'

export function formatTrace({ id, at, ms, generation, triggers, reads, writes, untold, outcome }: TraceRecord): string {
  const rows = (title: string, lines: string[]): string[] =>
    lines.map((line, index) => `  ${(index === 0 ? title : '').padEnd(9)}${line}`)
  const heading = [at, `${ms} ms`, ...(generation ? [`generation ${generation}`] : []), `reconcileID ${id}`].join(', ')
  return [
    heading,
    ...rows('because', triggers),
    ...rows('read', reads.map(formatRead)),
    ...rows('wrote', writes.length > 0 ? writes : ['nothing']),
    ...rows('', untold > 0 ? [`and ${untold} more reads and writes`] : []),
    ...rows('ended', [outcome]),
  ]
    .map((line) => line.replace(/\p{Cc}/gu, ' '))
    .join('\n')
}

export function describeRead({ kind, name, namespace, selector }: TracedRead): string {
  if (name !== undefined) return `${kind.kind} ${keyOf({ namespace, name })}`
  if (selector === undefined) return `${kind.kind} in another namespace`
  const where = namespace ? ` in ${namespace}` : kind.namespaced ? ' in all namespaces' : ''
  return `${kind.plural}${where}${selector && ` with ${selector}`}`
}

function formatRead(read: TracedRead): string {
  const { selector, found, version } = read
  return `${describeRead(read)}: ${selector !== undefined ? `${found} found` : found ? `version ${version}` : 'absent'}`
}
