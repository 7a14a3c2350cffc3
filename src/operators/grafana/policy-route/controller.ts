import { type Controller, defineController, readyCondition } from 'keelson'
import { GrafanaNotificationPolicyRoute } from '../api/notifications.ts'
import { checkRoute } from './validation.ts'

/** A route is not sent anywhere by itself. Its status says whether a policy can use it. */
export const policyRouteController: Controller<GrafanaNotificationPolicyRoute> = defineController({
  for: GrafanaNotificationPolicyRoute,

  validate: ({ spec }) => checkRoute(spec, ['spec']),
  conditions(outcome) {
    const ready = readyCondition(outcome)
    return outcome.error
      ? [{ ...ready, type: 'InvalidSpec', status: 'True' }, ready]
      : [{ ...ready, message: 'a routeSelector can take it' }]
  },

  conditionTypes: ['InvalidSpec'],
  admission: { validates: false },
})
