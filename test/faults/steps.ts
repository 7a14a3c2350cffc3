import { diceFor } from './dice.ts'

/**
 * A seeded life of a scenario's objects: each step lists all that its user then wants to exist. The seed chooses where
 * the switches start, which of the two updates turns each, and which are turned back.
 */
export function stepsOf(scenario, seed) {
  const dice = diceFor(seed, scenario.name)
  const order = dice.shuffle(scenario.switches)
  const [early, late] = [order.slice(0, order.length >> 1), order.slice(order.length >> 1)]
  const turn = (on, names) => ({ ...on, ...Object.fromEntries(names.map((name) => [name, !on[name]])) })
  const first = Object.fromEntries(order.map((name) => [name, dice.chance(0.5)]))
  const second = turn(first, early)
  const third = turn(second, [...late, ...early.filter(() => dice.chance(0.3))])
  const wanting = (on) => (ns) => scenario.objects(on, ns).filter(Boolean)
  const without = (goes) => (ns) => wanting(third)(ns).filter((object) => !goes(object))
  return [
    { name: 'create', objects: wanting(first) },
    { name: 'update', objects: wanting(second) },
    { name: 'mistake', objects: wanting({ ...second, mistake: true }), isRefused: true },
    { name: 'second update', objects: wanting(third) },
    scenario.isContent && { name: 'delete content', objects: without(scenario.isContent) },
    { name: 'delete', objects: without(isResource) },
  ].filter(Boolean)
}

/** As opposed to a Secret or a ConfigMap that it refers to. */
export function isResource({ apiVersion }) {
  return apiVersion !== 'v1'
}
