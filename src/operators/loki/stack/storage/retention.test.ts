import fc from 'fast-check'
import { expect, it } from 'vitest'
import { formatPath } from '../../../../kube/json.ts'
import { warnOfShorterRetention } from './retention.ts'

const rule = (selector, days, priority = 1) => ({ selector, days, priority })
const keep = (days, ...streams) => ({ retention: { days, streams: streams.length > 0 ? streams : undefined } })
const global = (...args) => ({ global: keep(...args) })
const [PRESS, MILL, DEV] = ['{app="press"}', '{app="mill"}', '{env="dev"}']

function warnings(before, after) {
  const lines = []
  const warn = (path, message) => lines.push(`${formatPath(path)}: ${message}`)
  warnOfShorterRetention({ limits: after }, { limits: before }, { warn })
  return lines
}

it('says which logs a first retention deletes', () => {
  expect(warnings({}, global(1))).toEqual([
    'spec.limits.global.retention.days: Loki will delete the logs of every tenant that are older than 1 day. Until now they were kept for ever',
  ])
})

it.each([
  [global(30), global(7), /global.retention.days: .* older than 7 days\. .* for 30 days$/],
  [
    global(30),
    { ...global(30), tenants: { a: keep(7) } },
    /tenants.a.retention.days: .* of the tenant a .* for 30 days$/,
  ],
  [{ ...global(7), tenants: { a: keep(30) } }, global(7), /global.retention.days: .* of the tenant a /],
  [{ ...global(30), tenants: { a: keep(9) } }, { ...global(7), tenants: { a: keep(9) } }, /every tenant without a/],
  [global(30), global(30, rule(PRESS, 7)), /streams\[0\].days: .* 7 days and match {app="press"}\./],
  [global(7, rule(PRESS, 30)), global(7), /retention.days: .* 7 days and match {app="press"}\./],
  [global(9, rule(PRESS, 30)), global(7, rule(PRESS, 30)), /7 days and match no entry of streams/],
  [
    global(7, rule(PRESS, 90)),
    global(7, rule(PRESS, 90), rule(DEV, 30)),
    /30 days and match {app="press"} and {env="dev"}/,
  ],
])('warns once from %j to %j', (before, after, line) => {
  expect(warnings(before, after)).toEqual([expect.stringMatching(line)])
})

it.each([
  [global(7), global(30)],
  [global(7), {}],
  [global(7, rule(PRESS, 30)), global(7, rule('{ app = `press` }', 30))],
  [global(7, rule(PRESS, 90)), global(7, rule(PRESS, 90), rule(MILL, 30))],
  [global(7, rule(PRESS, 90, 2)), global(7, rule(PRESS, 90, 2), rule('{env="dev", app="press"}', 1))],
  [global(7, rule(PRESS, 30)), { ...global(7, rule(PRESS, 30)), tenants: { a: keep(7) } }],
])('is silent from %j to %j', (before, after) => {
  expect(warnings(before, after)).toEqual([])
})

it('bounds its work and its words', () => {
  const rules = (count, days) => Array.from({ length: count }, (_, index) => rule(`{app="${index}"}`, days))
  expect(warnings(global(9), global(9, ...rules(30, 1))).slice(10)).toEqual([expect.stringContaining('20 more')])
  expect(warnings(global(9), global(9, ...rules(2000, 1)))).toEqual([expect.stringContaining('too many')])
})

it('warns exactly when some stream of some tenant is kept for less time', () => {
  const days = fc.integer({ min: 1, max: 4 })
  const streams = fc.array(
    fc.record({ selector: fc.constantFrom(PRESS, MILL, DEV, '{app="mill",env="dev"}'), days, priority: fc.nat(1) }),
    { maxLength: 3 },
  )
  const own = fc.record({ retention: fc.record({ days, streams }, { requiredKeys: ['days'] }) }, { requiredKeys: [] })
  const limits = fc.record({ global: own, tenants: fc.record({ a: own }) })
  const kept = ({ global, tenants }, tenant, labels) => {
    const { days = Infinity, streams = [] } = { ...global.retention, ...tenants[tenant]?.retention }
    const matching = streams.filter(({ selector }) => selector.match(/\w+="\w+"/g).every((one) => labels.includes(one)))
    const top = matching.filter(({ priority }) => matching.every((other) => other.priority <= priority))
    return top.length > 0 ? Math.min(...top.map((one) => one.days)) : days
  }
  const cases = ['a', 'b'].flatMap((tenant) =>
    ['', PRESS, MILL].flatMap((app) => ['', DEV].map((env) => [tenant, app + env])),
  )
  fc.assert(
    fc.property(limits, limits, (before, after) => {
      const loses = cases.some((one) => kept(after, ...one) < kept(before, ...one))
      expect(warnings(before, after).length > 0).toBe(loses)
    }),
    { numRuns: 1000 },
  )
})
