/** Says which logs an edit of the retention will have Loki delete. */
import type { Findings } from 'keelson'
import { type Path, sameJson } from 'keelson/kube'
import type { StackSpec } from '../../api/lokistack.ts'
import { analyzeQuery, type Matcher } from '../../logql/query.ts'
import { everyLimits } from '../config/timeouts.ts'

const REASON = 'ShorterRetention'
const MAX_WARNINGS = 10
/** Each pair of selectors is compared for each tenant. Past this many pairs, one warning stands for all. */
const MAX_PAIRS = 100_000

interface Period {
  /** Infinite without a retention. */
  days: number
  priority: number
  path: Path
}

interface StreamRule extends Period {
  selector: string
  matchers: Matcher[]
}

/** How long one tenant's logs are kept. */
interface Policy {
  fallback: Period
  rules: StreamRule[]
}

interface Loss {
  /** The selectors that the lost logs match, all at once. With none, it is the logs that no rule selects. */
  selectors: string[]
  before: Period
  after: Period
}

export function warnOfShorterRetention(spec: StackSpec, previous: StackSpec, { warn }: Findings): void {
  if (sameJson(retentionsOf(spec), retentionsOf(previous))) return
  const [before, after] = [policiesOf(previous), policiesOf(spec)]
  const tenants = [...new Set([...before.tenants.keys(), ...after.tenants.keys()])]
  const others = tenants.length > 0 ? 'every tenant without a retention of its own' : 'every tenant'
  const scopes = [
    { whose: others, from: before.global, to: after.global },
    ...tenants.map((tenant) => ({
      whose: `the tenant ${tenant}`,
      from: before.tenants.get(tenant) ?? before.global,
      to: after.tenants.get(tenant) ?? after.global,
    })),
  ]
  if (scopes.reduce((pairs, { from, to }) => pairs + (from.rules.length + to.rules.length) ** 2, 0) > MAX_PAIRS) {
    const message =
      'has too many retention entries to compare. Loki will delete the logs whose period has become shorter'
    warn(['spec', 'limits'], message, REASON)
    return
  }

  const losses = scopes.flatMap(({ whose, from, to }) =>
    lossesBetween(from, to).map((loss) => ({ loss, whose, hasRules: from.rules.length + to.rules.length > 0 })),
  )
  for (const { loss, whose, hasRules } of losses.slice(0, MAX_WARNINGS))
    warn(loss.after.path, describeLoss(loss, whose, hasRules), REASON)
  if (losses.length > MAX_WARNINGS)
    warn(
      ['spec', 'limits'],
      `shortens ${losses.length - MAX_WARNINGS} more periods, whose logs Loki will delete too`,
      REASON,
    )
}

function retentionsOf(spec: StackSpec): unknown[] {
  return everyLimits(spec).flatMap(({ limits: { retention }, path }) => (retention ? { retention, path } : []))
}

/** A tenant that has a retention without `streams` keeps the global ones. */
function policiesOf(spec: StackSpec): { global: Policy; tenants: Map<string, Policy> } {
  let global: Policy = { fallback: { days: Number.POSITIVE_INFINITY, priority: 0, path: [] }, rules: [] }
  const tenants = new Map<string, Policy>()
  for (const { limits, path } of everyLimits(spec)) {
    if (!limits.retention) continue
    const at = [...path, 'retention']
    const rules = limits.retention.streams?.map((rule, index) => ({
      ...rule,
      matchers: analyzeQuery(rule.selector, 'LogExpr').selectors[0] ?? [],
      path: [...at, 'streams', index, 'days'],
    }))
    const fallback = { days: limits.retention.days, priority: 0, path: [...at, 'days'] }
    const [, , , tenant] = path
    if (tenant === undefined) global = { fallback, rules: rules ?? [] }
    else tenants.set(tenant, { fallback, rules: rules ?? global.rules })
  }
  return { global, tenants }
}

/** One rule decides before and one after, so every loss shows in the logs that match no selector, one, or two. */
function lossesBetween(from: Policy, to: Policy): Loss[] {
  const distinct = new Map([...from.rules, ...to.rules].map((rule) => [keyOf(rule.matchers), rule]))
  const groups = [...distinct.values()].map(({ selector, matchers }) => {
    const implied = new Set(matchers.map((matcher) => keyOf([matcher])))
    const applies = (rule: StreamRule): boolean => rule.matchers.every((matcher) => implied.has(keyOf([matcher])))
    return { selector, matchers, before: winner(from.rules.filter(applies)), after: winner(to.rules.filter(applies)) }
  })
  const lossIn = (...overlap: typeof groups): Loss[] => {
    const before = winner(overlap.flatMap((group) => group.before ?? [])) ?? from.fallback
    const after = winner(overlap.flatMap((group) => group.after ?? [])) ?? to.fallback
    return after.days < before.days ? [{ selectors: overlap.map(({ selector }) => selector), before, after }] : []
  }
  const spared = groups.filter((group) => lossIn(group).length === 0)
  const overlaps = spared.flatMap((one, index) =>
    spared.slice(index + 1).flatMap((other) => (areDisjoint(one.matchers, other.matchers) ? [] : lossIn(one, other))),
  )
  return [...lossIn(), ...groups.flatMap((group) => lossIn(group)), ...overlaps]
}

/** As in Loki: the highest priority, and of those the shortest period. */
function winner(periods: Period[]): Period | undefined {
  return periods.toSorted((a, b) => b.priority - a.priority || a.days - b.days)[0]
}

function keyOf(matchers: Matcher[]): string {
  return matchers
    .map(({ label, operator, value }) => JSON.stringify([label, operator, value]))
    .sort()
    .join()
}

function areDisjoint(some: Matcher[], others: Matcher[]): boolean {
  const values = new Map(some.filter(({ operator }) => operator === '=').map(({ label, value }) => [label, value]))
  return others.some(({ label, operator, value }) => operator === '=' && (values.get(label) ?? value) !== value)
}

function describeLoss({ selectors, before, after }: Loss, whose: string, hasRules: boolean): string {
  const period = ({ days }: Period): string => `${days} ${days === 1 ? 'day' : 'days'}`
  const unselected = hasRules ? ' and match no entry of streams' : ''
  const which = selectors.length > 0 ? ` and match ${selectors.join(' and ')}` : unselected
  const kept = Number.isFinite(before.days) ? `for ${period(before)}` : 'for ever'
  return `Loki will delete the logs of ${whose} that are older than ${period(after)}${which}. Until now they were kept ${kept}`
}
