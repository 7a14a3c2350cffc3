import { keyOf } from '../../kube/objects.ts'
import { WORKLOAD_KINDS } from '../../kube/workloads.ts'
import { counted, styled } from '../terminal.ts'
import type { StatusNode } from './node.ts'

const SYMBOLS = { ready: ['✓', 'green'], waiting: ['…', 'yellow'], failed: ['✗', 'red'] } as const

/** @param expand draws healthy workloads and pods one by one too */
export function formatHealth(tree: StatusNode, { expand = false } = {}): string {
  return lines({ ...(expand ? tree : folded(tree)), name: keyOf(tree) }).join('\n')
}

/** Healthy workloads become a count, and pods with the same trouble one line. */
function folded(node: StatusNode): StatusNode {
  const healthy = node.children.filter(
    ({ kind, state, warnings }) =>
      state === 'ready' && warnings.length === 0 && WORKLOAD_KINDS.some((workload) => workload.kind === kind),
  )
  const children = withoutRepeats(node.children.filter((child) => !healthy.includes(child))).map(folded)
  const [first] = healthy
  if (!first) return { ...node, children }
  const count = counted(healthy.length, node.state === 'ready' ? 'workload' : 'other workload')
  if (node.state === 'ready') return { ...node, summary: `${node.summary} (${count})`, children }
  const rest = { ...first, kind: '', name: children.length > 0 ? count : count.replace('other ', ''), summary: 'ready' }
  return { ...node, children: [...children, { ...rest, children: [] }] }
}

function withoutRepeats(nodes: StatusNode[]): StatusNode[] {
  const alike = (node: StatusNode): StatusNode[] =>
    node.kind === 'Pod' ? nodes.filter(({ kind, summary }) => kind === 'Pod' && summary === node.summary) : [node]
  return nodes.flatMap((node) => {
    const [first, ...others] = alike(node)
    if (first !== node) return []
    return others.length > 0 ? { ...node, name: `${node.name} and ${others.length} more` } : node
  })
}

function lines({ kind, namespace, name, state, summary, logs = [], next, warnings, children }: StatusNode): string[] {
  const branches = [
    ...logs.map((line) => [styled(`| ${line}`, 'dim')]),
    ...(next ? [[styled(`→ ${next}`, 'cyan')]] : []),
    ...warnings.map((warning) => [styled(`! ${warning}`, 'yellow')]),
    ...children.map((child) => lines(child.namespace === namespace ? child : { ...child, name: keyOf(child) })),
  ]
  const below = branches.flatMap((branch, index) => {
    const [first, rest] = index === branches.length - 1 ? ['└─ ', '   '] : ['├─ ', '│  ']
    return branch.map((line, row) => (row === 0 ? first : rest) + line)
  })
  const [symbol, colour] = SYMBOLS[state]
  return [`${styled(symbol, colour)} ${styled(`${kind} ${name}: ${summary}`.trim())}`, ...below]
}
