import { compareText } from './json.ts'
import type { StringMap } from './objects.ts'

/** A selector as Kubernetes' own types have it. */
export interface LabelSelector {
  matchLabels?: StringMap
  matchExpressions?: { key: string; operator: string; values?: string[] }[]
}

/**
 * Whether labels match a selector. An empty one matches everything.
 *
 * @example matchesSelector({ matchLabels: { app: 'web' } }, { app: 'web' }) // true
 */
export function matchesSelector(selector: LabelSelector, labels: StringMap = {}): boolean {
  const equal = Object.entries(selector.matchLabels ?? {}).every(([key, value]) => labels[key] === value)
  return (
    equal &&
    (selector.matchExpressions ?? []).every(({ key, operator, values = [] }) => {
      const value = Object.hasOwn(labels, key) ? labels[key] : undefined
      const listed = value !== undefined && values.includes(value)
      return byOperator(operator, {
        In: listed,
        NotIn: !listed,
        Exists: value !== undefined,
        DoesNotExist: value === undefined,
      })
    })
  )
}

/**
 * A selector as `kubectl --selector` and a scale subresource take it.
 *
 * @example formatSelector({ matchLabels: { app: 'web' } }) // 'app=web'
 */
export function formatSelector({ matchLabels = {}, matchExpressions = [] }: LabelSelector): string {
  const labels = Object.entries(matchLabels).sort(([a], [b]) => compareText(a, b))
  return [
    ...labels.map(([key, value]) => `${key}=${value}`),
    ...matchExpressions.map(({ key, operator, values = [] }) =>
      byOperator(operator, {
        In: `${key} in (${values})`,
        NotIn: `${key} notin (${values})`,
        Exists: key,
        DoesNotExist: `!${key}`,
      }),
    ),
  ].join(',')
}

function byOperator<T>(operator: string, results: Record<string, T>): T {
  if (!Object.hasOwn(results, operator)) {
    throw new Error(`"${operator}" is not a selector operator: use ${Object.keys(results).join(', ')}`)
  }
  return results[operator] as T
}
