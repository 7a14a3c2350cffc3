/** Rules have no children. Their controllers check them, and say whether a stack has picked them up. */

import { type Controller, type CustomKind, cached, defineController } from 'keelson'
import { childSelector } from 'keelson/advanced'
import { ConfigMap, Namespace } from 'keelson/kube'
import { LokiStack } from '../api/lokistack.ts'
import { RulerConfig } from '../api/ruler-config.ts'
import { AlertingRule, type Rules } from '../api/rules.ts'
import type { Settings } from '../settings.ts'
import { warnOfIdleRules } from './idle.ts'
import { pickedUpStatus, type Uptake, uptakeOf } from './status.ts'
import { validateRules } from './validation.ts'

export function rulesController(kind: CustomKind<Rules>, { config: { gates } }: Settings): Controller<Rules> {
  return defineController<Rules, Uptake>({
    for: kind,
    // This selector is that of the children's cache, so the two share a watch.
    reads: [cached(kind), cached(LokiStack), cached(RulerConfig), cached(ConfigMap, childSelector()), Namespace],

    validate: (rules, findings) => validateRules(rules, gates, findings),
    async sync(rules, context) {
      const uptake = await uptakeOf(kind, rules, gates, context)
      await warnOfIdleRules(rules, uptake.running, context)
      return uptake
    },
    status: (_, result) => pickedUpStatus(result),

    admission: { validates: kind === AlertingRule ? gates.alertingRuleWebhook : gates.recordingRuleWebhook },
  })
}
