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
  const { matchLabels, matchExpressions } = selector
  for (const key in matchLabels) if (labels[key] !== matchLabels[key]) return false
  return (matchExpressions ?? []).every(({ key, operator, values = [] }) => {
    const value = Object.hasOwn(labels, key) ? labels[key] : undefined
    const listed = value !== undefined && values.includes(value)
    return byOperator(operator, {
      In: listed,
      NotIn: !listed,
      Exists: value !== undefined,
      DoesNotExist: value === undefined,
    })
  })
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

const DOMAIN = '[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*'
const WORD = '[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?'

/**
 * What the API server takes as a label's key.
 *
 * @example LABEL_KEY.test('example.com/team') // true
 */
export const LABEL_KEY = new RegExp(`^((?=[^/]{1,253}/)${DOMAIN}/)?${WORD}$`)

/**
 * What it takes as a label's value.
 *
 * @example LABEL_VALUE.test('two words') // false
 */
export const LABEL_VALUE = new RegExp(`^(${WORD})?$`)

/**
 * A selector as one list, with an `In` for each of `matchLabels`.
 *
 * @example const keys = requirementsOf({ matchLabels: { app: 'web' } }).map(({ key }) => key)
 */
export function requirementsOf({
  matchLabels = {},
  matchExpressions = [],
}: LabelSelector): NonNullable<LabelSelector['matchExpressions']> {
  const equal = Object.entries(matchLabels).map(([key, value]) => ({ key, operator: 'In', values: [value] }))
  return [...equal, ...matchExpressions]
}

/**
 * Why the API server would refuse a selector, if it would.
 *
 * @example selectorMistake({ matchExpressions: [{ key: 'app', operator: 'In' }] }) // 'app: In needs values'
 */
export function selectorMistake(selector: LabelSelector): string | undefined {
  for (const { key, operator, values = [] } of requirementsOf(selector)) {
    const takesValues = ['In', 'NotIn'].includes(operator)
    if (!LABEL_KEY.test(key)) return `${JSON.stringify(key)} is not a label's key`
    if (!takesValues && !['Exists', 'DoesNotExist'].includes(operator))
      return `${JSON.stringify(operator)} is not a selector operator: use In, NotIn, Exists, DoesNotExist`
    if (takesValues !== values.length > 0) return `${key}: ${operator} ${takesValues ? 'needs' : 'takes no'} values`
    const odd = values.find((value) => !LABEL_VALUE.test(value))
    if (odd !== undefined) return `${JSON.stringify(odd)} is not a label's value`
  }
  return undefined
}
