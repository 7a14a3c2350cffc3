/** Puts a policy's tree together from its own routes and those that its selectors find. */

import { InvalidInput, type ReadContext } from 'keelson'
import { ifValid, parseField, viewed } from 'keelson/advanced'
import { compareText, keyOf } from 'keelson/kube'
import { GrafanaNotificationPolicyRoute, nestedRoute, type Route } from '../../api/notifications.ts'
import { checkRoute } from '../../policy-route/validation.ts'

export const ROUTES = viewed(GrafanaNotificationPolicyRoute, ({ metadata }) => [
  metadata.generation,
  metadata.deletionTimestamp,
])

/** A route as Grafana's API has it. */
export interface Tree extends Omit<Route, 'routes' | 'routeSelector' | 'matchers' | 'match_re'> {
  routes?: Tree[]
  /** The resource that a selector has found it in, as NAMESPACE/NAME. It is not sent. */
  source?: string
}

export const LOOP_DETECTED = 'LoopDetected'

/** Why a selected route is left out. */
export interface Refusal {
  route: string
  reason: string
  message: string
}

/** Selectors that each find several routes multiply, so a few resources could describe billions. */
const MAX_ROUTES = 10_000

export interface Assembly {
  tree: Tree
  /** By NAMESPACE/NAME, the generation of each route that was found. */
  discovered: Map<string, number>
  /** Found, but left out since they have no place in a tree. */
  refused: Refusal[]
  /** Found, but left out since they are not valid. */
  invalid: string[]
}

/** @param namespace where selectors look. `null` is everywhere */
export async function assemble(
  root: Route,
  namespace: string | null | undefined,
  context: ReadContext,
): Promise<Assembly> {
  const discovered = new Map<string, number>()
  const refused = new Map<string, Refusal>()
  const invalid = new Set<string>()
  let count = 0
  /** A route that selects itself or too many others is its own resource's mistake, and not the policy's. */
  const growSelected = async (route: Route, name: string, above: string[]): Promise<Tree[]> => {
    if (above.includes(name)) {
      const message = `routes select each other: ${[...above, name].join(' -> ')}`
      const closing = above.at(-1) ?? name
      refused.set(closing, { route: closing, reason: LOOP_DETECTED, message })
      return []
    }
    const before = count
    try {
      return [{ ...(await grow(route, [...above, name])), source: name }]
    } catch (error) {
      if (above.length > 0 || !(error instanceof InvalidInput)) throw error
      count = before
      refused.set(name, { route: name, reason: 'TooManyRoutes', message: `the tree would pass ${MAX_ROUTES} routes` })
      return []
    }
  }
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
      const selected = validRoute(spec)
      if (!selected) invalid.add(name)
      else discovered.set(name, metadata.generation ?? 0)
      if (selected) routes.push(...(await growSelected(selected, name, above)))
    }
    return { ...toApi(route), routes: routes.length > 0 ? routes : undefined }
  }
  const tree = await grow(root, [])
  return { tree, discovered, refused: [...refused.values()], invalid: [...invalid].sort(compareText) }
}

/** As Grafana takes it, without the selected routes that are named and what is below them. */
export function pruned({ source: _, routes, ...route }: Tree, leftOut: Set<string>): Tree {
  const kept = routes?.filter(({ source }) => !source || !leftOut.has(source)).map((below) => pruned(below, leftOut))
  return { ...route, routes: kept?.length ? kept : undefined }
}

/** Each route before those below it. */
export function flatten(tree: Tree): Tree[] {
  return [tree, ...(tree.routes ?? []).flatMap(flatten)]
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
