import { keyOf } from '../kube/objects.ts'
import type { Health } from '../runtime/health.ts'

const MARKS = { ready: '✓', waiting: '…', failed: '✗' }

export function formatHealth(resource: Health): string {
  return lines(resource, keyOf(resource)).join('\n')
}

function lines({ kind, state, summary, warnings, children }: Health, name: string): string[] {
  const branches = [
    ...warnings.map((warning) => [`! ${warning}`]),
    ...children.map((child) => lines(child, child.name)),
  ]
  const below = branches.flatMap((branch, index) => {
    const [first, rest] = index === branches.length - 1 ? ['└─ ', '   '] : ['├─ ', '│  ']
    return branch.map((line, row) => (row === 0 ? first : rest) + line)
  })
  // Messages quote users' text, which must not reach the terminal as control codes.
  return [`${MARKS[state]} ${kind} ${name}: ${summary}`, ...below].map((line) => line.replace(/\p{Cc}+/gu, ' '))
}
