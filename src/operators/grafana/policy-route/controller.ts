import { type Controller, defineController, type SyncContext } from 'keelson'
import { viewed } from 'keelson/advanced'
import { keyOf } from 'keelson/kube'
import { GrafanaNotificationPolicy, GrafanaNotificationPolicyRoute } from '../api/notifications.ts'
import { checkRoute } from './validation.ts'

const POLICIES = viewed(GrafanaNotificationPolicy, ({ status }) => [status?.discoveredRoutes, status?.refusedRoutes])

/** A route is not sent anywhere by itself. Its status says whether a policy can use it. */
export const policyRouteController: Controller<GrafanaNotificationPolicyRoute> =
  defineController<GrafanaNotificationPolicyRoute>({
    for: GrafanaNotificationPolicyRoute,
    reads: [POLICIES],

    validate: ({ spec }) => checkRoute(spec, ['spec']),
    sync: reportRefusals,
    status: (_, { failure }) => ({
      conditions: failure
        ? { InvalidSpec: { status: 'True' } }
        : { InvalidSpec: undefined, Ready: { message: 'a routeSelector can take it' } },
    }),

    admission: { validates: false },
  })

/** Anybody's policy may select it, so a refusal is only a warning while another policy has taken it. */
async function reportRefusals({ metadata }: GrafanaNotificationPolicyRoute, context: SyncContext): Promise<void> {
  const name = keyOf(metadata)
  const policies = await context.list(GrafanaNotificationPolicy, { namespace: null })
  const finders = policies.filter(({ status }) => status?.discoveredRoutes?.includes(name))
  const refusals = finders.flatMap((policy) =>
    (policy.status?.refusedRoutes ?? [])
      .filter(({ route, generation }) => route === name && generation === metadata.generation)
      .map(({ reason, message }) => ({
        reason,
        message: `the policy ${keyOf(policy.metadata)} cannot use it as it is: ${message}`,
      })),
  )
  const severity = refusals.length < finders.length ? 'warning' : 'stalled'
  for (const refusal of refusals) context.report({ ...refusal, severity })
}
