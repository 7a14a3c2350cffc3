import { truncate } from 'keelson/advanced'
import { compareText, digestOf } from 'keelson/kube'
import { GrafanaNotificationPolicy, NOT_AT_THE_ROOT } from '../../api/notifications.ts'
import { provenance } from '../../client/api.ts'
import { Refused } from '../../client/client.ts'
import { checkRoute } from '../../policy-route/validation.ts'
import { defineContent } from '../controller.ts'
import type { Site } from '../type.ts'
import { alike, isLockedIfDue, withoutEmpty, withPlainTimings } from './compare.ts'
import { assemble, flatten, LOOP_DETECTED, pruned, type Refusal, ROUTES, type Tree } from './routes.ts'

const POLICIES = '/api/v1/provisioning/policies'

export const notificationPolicy = defineContent({
  for: GrafanaNotificationPolicy,
  condition: 'NotificationPolicySynchronized',
  list: 'notificationPolicy',
  single: true,
  reads: [ROUTES],

  validate({ spec: { route } }, { reject }) {
    for (const field of NOT_AT_THE_ROOT.filter((name) => route[name] !== undefined))
      reject(['spec', 'route', field], 'cannot be on the top route, which takes every alert')
    checkRoute(route, ['spec', 'route'])
  },

  async declare({ spec, metadata }, context) {
    const { tree, discovered, refused, invalid } = await assemble(
      spec.route,
      spec.allowCrossNamespaceImport ? null : metadata.namespace,
      context,
    )
    if (invalid.length > 0)
      context.warn(['spec', 'route'], `these routes are not valid, and are left out: ${invalid.join(', ')}`)
    for (const { route, reason, message } of refused) context.warn(['spec', 'route'], `${route}: ${message}`, reason)
    const names = [...discovered.keys()].sort(compareText)
    return {
      wanted: { tree, editable: spec.editable ?? true, refused, generations: Object.fromEntries(discovered) },
      status: { discoveredRoutes: names.length > 0 ? names : undefined },
    }
  },

  identify: (_, { resource }) => resource.metadata.uid ?? '',

  /** There is one tree, so what an earlier resource of this name left must not be reset first. */
  recognize: (listed, { resource }) => listed.map(() => resource.metadata.uid ?? ''),

  async place(_, { tree, editable, refused, generations }, site) {
    const send = (leftOut: Set<string>): Promise<unknown> => {
      const wanted = pruned(tree, leftOut)
      return site.converge<Tree>({
        name: digestOf([...leftOut].sort()),
        read: () => site.api.find(POLICIES),
        matches: (live) => alike(comparable(live), comparable(wanted)) && isLockedIfDue(live, editable),
        essentials: (live) => ({ receiver: live.receiver === wanted.receiver }),
        write: () => site.api.write('PUT', POLICIES, wanted, provenance(editable)),
      })
    }
    const byGrafana = await send(new Set()).then(
      () => [],
      (error: unknown) => (isRejection(error) ? sendRouteByRoute(tree, send, site) : Promise.reject(error)),
    )
    return [...refused, ...byGrafana].map((refusal) => ({ ...refusal, generation: generations[refusal.route] ?? 0 }))
  },

  remove: (_, { api }) => api.delete(POLICIES),

  status({ status }, { synced }) {
    const [first, ...others] = synced?.placed.map(({ note = [] }) => note) ?? []
    // A route that some instance takes is not at fault.
    const everywhere = first?.filter(({ route }) => others.every((other) => other.some((one) => one.route === route)))
    const refused = everywhere ?? status?.refusedRoutes ?? []
    const loop = refused.find(({ reason }) => reason === LOOP_DETECTED)
    return {
      refusedRoutes: refused.length > 0 ? refused : undefined,
      conditions: {
        NotificationPolicyLoopDetected: loop && { status: 'True', reason: loop.reason, message: loop.message },
      },
    }
  },
})

function isRejection(error: unknown): error is Refused {
  return error instanceof Refused && error.code === 400
}

/**
 * Only Grafana knows all that it refuses, and it tells only of the whole tree. So the routes that it has already stay, and
 * the others are added one at a time.
 */
async function sendRouteByRoute(
  tree: Tree,
  send: (leftOut: Set<string>) => Promise<unknown>,
  site: Site,
): Promise<Refusal[]> {
  const selected = flatten(tree).filter(({ source }) => source)
  const sources = new Set(selected.map(({ source = '' }) => source))
  const live = flatten((await site.api.find<Tree>(POLICIES)) ?? {})
  const present = new Set(live.map((route) => ownDigest(route)))
  const isPresent = (route: Tree): boolean =>
    flatten(pruned(route, sources)).every((own) => present.has(ownDigest(own)))
  const leftOut = new Set(selected.filter((route) => !isPresent(route)).map(({ source = '' }) => source))
  const refused: Refusal[] = []
  for (const route of [...leftOut]) {
    leftOut.delete(route)
    await send(leftOut).catch((error: unknown) => {
      if (!isRejection(error)) throw error
      leftOut.add(route)
      refused.push({ route, reason: 'ApplyFailed', message: truncate(error.message, 300) })
    })
  }
  // This fails if the mistake is in the policy's own routes, and no selected one is then to blame.
  await send(leftOut)
  for (const { route, message } of refused)
    site.warn(['spec', 'route'], `${route} is left out: ${message}`, 'RouteLeftOut')
  // Its contact point may be on its way.
  if (refused.length > 0) site.repeatSoon()
  return refused
}

function ownDigest({ routes: _, ...route }: Tree): string {
  return digestOf([withoutEmpty(comparable(route))])
}

/** Grafana sorts the matchers of a route. */
function comparable({ provenance: _, object_matchers = [], routes = [], ...route }: Tree): object {
  return {
    ...withPlainTimings(route),
    object_matchers: object_matchers.map((matcher) => JSON.stringify(matcher)).sort(compareText),
    routes: routes.map(comparable),
  }
}
