import { compareText } from 'keelson/kube'
import { GrafanaNotificationPolicy, NOT_AT_THE_ROOT } from '../../api/notifications.ts'
import { provenance } from '../../client/api.ts'
import { checkRoute } from '../../policy-route/validation.ts'
import { defineContent } from '../controller.ts'
import { alike, isLockedIfDue, withPlainTimings } from './compare.ts'
import { assemble, ROUTES, type Tree } from './routes.ts'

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
    const { tree, discovered, invalid } = await assemble(
      spec.route,
      spec.allowCrossNamespaceImport ? null : metadata.namespace,
      context,
    )
    if (invalid.length > 0)
      context.warn(['spec', 'route'], `these routes are not valid, and are left out: ${invalid.join(', ')}`)
    return {
      wanted: { tree, editable: spec.editable ?? true },
      status: { discoveredRoutes: discovered.length > 0 ? discovered : undefined },
    }
  },

  identify: (_, { resource }) => resource.metadata.uid ?? '',

  /** There is one tree, so what an earlier resource of this name left must not be reset first. */
  recognize: (listed, { resource }) => listed.map(() => resource.metadata.uid ?? ''),

  async place(_, { tree, editable }, { api, converge }) {
    await converge<Tree>({
      read: () => api.find(POLICIES),
      matches: (live) => alike(comparable(live), comparable(tree)) && isLockedIfDue(live, editable),
      write: () => api.write('PUT', POLICIES, tree, provenance(editable)),
    })
  },

  remove: (_, { api }) => api.delete(POLICIES),
})

/** Grafana sorts the matchers of a route. */
function comparable({ provenance: _, object_matchers = [], routes = [], ...route }: Tree): object {
  return {
    ...withPlainTimings(route),
    object_matchers: object_matchers.map((matcher) => JSON.stringify(matcher)).sort(compareText),
    routes: routes.map(comparable),
  }
}
