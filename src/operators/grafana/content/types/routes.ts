/** Puts a policy's tree together from its own routes and those that its selectors find. */

import { InvalidInput, type ReadContext } from 'keelson'
import { ifValid, parseField, viewed } from 'keelson/advanced'
import { compareText, keyOf } from 'keelson/kube'
import { GrafanaNotificationPolicyRoute, nestedRoute, type Route } from '../../api/notifications.ts'
import { checkRoute } from '../../policy-route/validation.ts'
import { LOOP_DETECTED } from '../status.ts'

export const ROUTES = viewed(GrafanaNotificationPolicyRoute, ({ metadata }) => [
  metadata.generation,
  metadata.deletionTimestamp,
])

/** A route as Grafana's API has it. */
export interface Tree extends Omit<Route, 'routes' | 'routeSelector' | 'matchers' | 'match_re'> {
  routes?: Tree[]
}

/** Selectors that each find several routes multiply, so a few resources could describe billions. */
const MAX_ROUTES = 10_000

export interface Assembly {
  tree: Tree
  /** As NAMESPACE/NAME. */
  discovered: string[]
  /** Found, but left out since they are not valid. */
  invalid: string[]
}

/** @param namespace where selectors look. `null` is everywhere */
export async function assemble(
  root: Route,
  namespace: string | null | undefined,
  context: ReadContext,
): Promise<Assembly> {
  const [discovered, invalid] = [new Set<string>(), new Set<string>()]
  let count = 0
  const grow = async (route: Route, above: string[]): Promise<Tree> => {
    if (++count > MAX_ROUTES)
      throw new InvalidInput('InvalidSpec', {
        path: ['spec', 'route'],
        message: `comes to more than ${MAX_ROUTES} routes, the limit`,
      })
    const routes: Tree[] = []
    for (const below of route.routes ?? []) routes.push(await grow(parseField(nestedRoute, below, []), above))
    // The list is in the order of namespace and name, and so is delivery.
    const found = route.routeSelector
      ? await context.list(GrafanaNotificationPolicyRoute, { namespace, selector: route.routeSelector })
      : []
    for (const { metadata, spec } of found.filter(({ metadata }) => !metadata.deletionTimestamp)) {
      const name = keyOf(metadata)
      if (above.includes(name))
        throw new InvalidInput(LOOP_DETECTED, { message: `routes select each other: ${[...above, name].join(' -> ')}` })
      const selected = validRoute(spec)
      ;(selected ? discovered : invalid).add(name)
      if (selected) routes.push(await grow(selected, [...above, name]))
    }
    return { ...toApi(route), routes: routes.length > 0 ? routes : undefined }
  }
  const tree = await grow(root, [])
  return { tree, discovered: [...discovered].sort(compareText), invalid: [...invalid].sort(compareText) }
}

function validRoute(spec: unknown): Route | undefined {
  return ifValid(() => {
    const route = parseField(GrafanaNotificationPolicyRoute.spec, spec, [])
    checkRoute(route, [])
    return route
  })
}

/** All three ways to write a matcher become the one that Grafana's UI can show. */
function toApi({
  routes: _routes,
  routeSelector: _selector,
  provenance: _provenance,
  matchers = [],
  match_re = {},
  ...route
}: Route): Tree {
  const all = [
    ...(route.object_matchers ?? []),
    ...matchers.map(({ name = '', value, isRegex, isEqual = true }) => [
      name,
      isRegex ? (isEqual ? '=~' : '!~') : isEqual ? '=' : '!=',
      value,
    ]),
    ...Object.entries(match_re).map(([name, pattern]) => [name, '=~', pattern]),
  ]
  return { ...route, object_matchers: all.length > 0 ? all : undefined }
}
