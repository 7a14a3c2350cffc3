import { expect } from 'vitest'
import { parseDuration } from '../../../src/kube/duration.ts'
import { make, PrometheusRule } from '../../../src/kube/kinds.ts'
import { eventually } from '../waiting.ts'

/** Five minutes become ten seconds, which still hold five scrapes. */
const SPEED = 30

const faster = (duration) => `${parseDuration(duration) / SPEED}ms`

/**
 * Checks a PrometheusRule's `spec` with promtool, and has Prometheus evaluate it on a faster clock. Ranges and `for`
 * shrink alike, so an alert whose cause leaves its range before `for` is over stays silent here too.
 */
export async function watchAlerts(run, ns, prometheus, spec, adapt = (expr) => expr) {
  await prometheus.checkRules(spec)
  const rules = spec.groups
    .flatMap((group) => group.rules)
    .map((rule) => ({
      ...rule,
      expr: adapt(rule.expr).replace(/\[(\w+)\]/g, (_, range) => `[${faster(range)}]`),
      for: faster(rule.for),
    }))
  await ns.apply(make(PrometheusRule, { name: 'faster' }, { spec: { groups: [{ name: 'faster', rules }] } }))
  await prometheus.reloaded(async () => expect((await prometheus.rules()).length).toBe(rules.length))
  const untried = new Set(rules.map(({ alert }) => alert))
  const stateOf = async (name) => (await prometheus.rules()).find((rule) => rule.name === name)

  const fires = async (name, labels) => {
    const { alerts, lastError } = await stateOf(name)
    const firing = alerts.filter(({ state }) => state === 'firing')
    expect(
      firing.map((alert) => alert.labels),
      lastError ?? name,
    ).toContainEqual(expect.objectContaining(labels))
    expect(JSON.stringify(firing.map(({ annotations }) => annotations))).not.toMatch(/<no value>|error expanding|\{\{/)
  }

  return {
    /**
     * Shows that each alert in `expected` is silent before `cause`, and fires with those labels after it. `keepUp` is
     * called at each look, for a cause that has to go on.
     */
    async fire(expected, { cause, keepUp }) {
      const names = Object.keys(expected)
      run.step(`producing the cause of ${names.join(' and ')}`)
      for (const name of names)
        await eventually(async () => expect(await stateOf(name)).toMatchObject({ state: 'inactive' }))
      await cause?.()
      for (const name of names) {
        await eventually(async () => {
          await keepUp?.()
          await fires(name, expected[name])
        })
        untried.delete(name)
      }
    },

    /** So that a new alert needs a cause here, or a place in `except`. */
    expectAllFired(except = []) {
      expect([...untried].sort(), 'alerts whose cause was not produced').toEqual(except.toSorted())
      run.note(`${rules.length} alerts passed promtool, and ${rules.length - untried.size} fired`)
    },
  }
}
