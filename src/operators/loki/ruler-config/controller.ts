/** A RulerConfig has no children. Its controller checks it, and says whether a stack has picked it up. */

import { type Controller, cached, defineController, ProblemError, type ReadContext } from 'keelson'
import { LokiStack } from '../api/lokistack.ts'
import { RulerConfig } from '../api/ruler-config.ts'
import { notSelected, pickedUpStatus, type Uptake, whyNotFollowing } from '../rules/status.ts'
import type { Settings } from '../settings.ts'
import { validateRulerConfig } from './validation.ts'

export function rulerConfigController({ config: { gates } }: Settings): Controller<RulerConfig> {
  return defineController<RulerConfig, Uptake>({
    for: RulerConfig,
    reads: [cached(LokiStack)],

    validate: validateRulerConfig,
    sync: stackUsing,
    status: (_, result) => pickedUpStatus(result),

    admission: { validates: gates.rulerConfigWebhook },
  })
}

async function stackUsing({ metadata: { name } }: RulerConfig, context: ReadContext): Promise<Uptake> {
  const stack = await context.get(LokiStack, name)
  if (!stack)
    throw notSelected(
      `a RulerConfig applies to the LokiStack of its own name, and there is none named ${name} in this namespace`,
    )
  if (!stack.spec?.rules?.enabled) throw notSelected(`LokiStack ${name} does not have spec.rules.enabled`)
  const problem = whyNotFollowing(stack)
  if (problem) throw new ProblemError(problem)
  return { running: [stack] }
}
