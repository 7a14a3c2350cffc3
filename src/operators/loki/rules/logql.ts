import { parser } from '@grafana/lezer-logql'

type SyntaxNode = ReturnType<typeof parser.parse>['topNode']

export interface Matcher {
  label: string
  operator: string
  value: string
}

export interface Query {
  /** Why Loki would refuse it. */
  problem?: string
  /** The matchers of each stream selector. */
  selectors: Matcher[][]
}

const MAX_QUERY_BYTES = 131_072
const COUNTING = ['count_over_time', 'bytes_over_time', 'bytes_rate']
const EITHER_WAY = ['rate', 'absent_over_time']
const UNGROUPED = [...COUNTING, ...EITHER_WAY, 'rate_counter', 'sum_over_time']

/** Checks syntax with Grafana's grammar, and then the rules of meaning that users most often break. */
export function analyzeQuery(text: string, expected: 'MetricExpr' | 'LogExpr'): Query {
  if (Buffer.byteLength(text) > MAX_QUERY_BYTES)
    return { problem: `is longer than Loki's limit of ${MAX_QUERY_BYTES} bytes`, selectors: [] }
  // The grammar lacks this function, which takes what topk takes.
  const tree = parser.parse(text.replaceAll('approx_topk', 'topk'.padEnd('approx_topk'.length)))
  const nodes = descendants(tree.topNode)
  const textOf = (node?: SyntaxNode | null): string => (node ? text.slice(node.from, node.to) : '')

  const broken = nodes.find(({ type }) => type.isError)
  if (broken)
    return {
      problem: `is not LogQL: ${broken.from < text.trimEnd().length ? `check it from "${text.slice(broken.from, broken.from + 24).trim()}"` : 'it ends too soon'}`,
      selectors: [],
    }
  const selectors = nodes
    .filter(({ name }) => name === 'Selector')
    .map((selector) =>
      descendants(selector)
        .filter(({ name }) => name === 'Matcher')
        .map((matcher) => toMatcher(matcher, textOf)),
    )

  const isLogQuery = nodes.some(({ name }) => name === 'LogExpr')
  const problem =
    (expected === 'MetricExpr' &&
      isLogQuery &&
      'must be a metric query, such as count_over_time({app="a"}[5m]), and not a log query') ||
    (expected === 'LogExpr' &&
      textOf(nodes.find(({ name }) => name === 'Selector')) !== text.trim() &&
      'must be a stream selector alone, such as {app="a"}') ||
    (expected === 'MetricExpr' &&
      selectors.some((matchers) => matchers.every(matchesEmpty)) &&
      'needs a matcher that an absent label does not satisfy, such as app="a" or app=~".+"') ||
    nodes.map((node) => node.name === 'RangeAggregationExpr' && aggregationProblem(node, textOf)).find(Boolean)
  return { problem: problem || undefined, selectors }
}

function descendants(root: SyntaxNode): SyntaxNode[] {
  const nodes: SyntaxNode[] = []
  root.cursor().iterate(({ node }) => void nodes.push(node))
  return nodes
}

function toMatcher(node: SyntaxNode, textOf: (node?: SyntaxNode | null) => string): Matcher {
  return {
    label: textOf(node.firstChild),
    operator: textOf(node.firstChild?.nextSibling),
    value: textOf(node.lastChild).slice(1, -1),
  }
}

function matchesEmpty({ operator, value }: Matcher): boolean {
  if (operator === '=') return value === ''
  if (operator === '=~') return value === '' || value === '.*'
  // Loki counts no negated matcher.
  return true
}

function aggregationProblem(node: SyntaxNode, textOf: (node?: SyntaxNode | null) => string): string | undefined {
  const name = textOf(node.getChild('RangeOp')).toLowerCase()
  const unwraps = descendants(node).some((child) => child.name === 'UnwrapExpr')
  if (unwraps && COUNTING.includes(name)) return `${name} counts lines, and cannot follow unwrap`
  if (!unwraps && ![...COUNTING, ...EITHER_WAY].includes(name)) return `${name} needs "| unwrap LABEL"`
  if (node.getChild('Grouping') && UNGROUPED.includes(name))
    return `${name} takes no by or without. Put it inside sum by (...) (...)`
  return (name === 'quantile_over_time') === (node.getChild('Number') !== null)
    ? undefined
    : 'only quantile_over_time takes a number first, and it needs one'
}
