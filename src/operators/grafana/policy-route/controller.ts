import { type Controller, defineController } from 'keelson'
import { GrafanaNotificationPolicyRoute } from '../api/notifications.ts'
import { checkRoute } from './validation.ts'

/** A route is not sent anywhere by itself. Its status says whether a policy can use it. */
export const policyRouteController: Controller<GrafanaNotificationPolicyRoute> = defineController({
  for: GrafanaNotificationPolicyRoute,

  validate: ({ spec }) => checkRoute(spec, ['spec']),
  status: (_, { failure }) => ({
    conditions: failure
      ? { InvalidSpec: { status: 'True' } }
      : { InvalidSpec: undefined, Ready: { message: 'a routeSelector can take it' } },
  }),

  admission: { validates: false },
})
