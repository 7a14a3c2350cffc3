import type { ReadContext, StatedCondition, StatedStatus } from 'keelson'
import { keyOf } from 'keelson/kube'
import { LokiStack } from '../api/lokistack.ts'
import type { RulerConfig } from '../api/ruler-config.ts'
import { notReady, obstacleOf, ready } from '../rules/status.ts'

export async function rulerConfigStatus(
  { metadata }: RulerConfig,
  context: ReadContext,
): Promise<StatedStatus<RulerConfig>> {
  return { conditions: [usedBy(await context.get(LokiStack, metadata.name), metadata.name)] }
}

function usedBy(stack: LokiStack | undefined, name: string): StatedCondition {
  if (!stack)
    return notReady(
      'NotSelected',
      `a RulerConfig applies to the LokiStack of its own name, and there is none named ${name} in this namespace`,
    )
  if (!stack.spec?.rules?.enabled) return notReady('NotSelected', `LokiStack ${name} does not have spec.rules.enabled`)
  const obstacle = obstacleOf(stack)
  return obstacle ? notReady('NotPickedUp', obstacle) : ready(`Picked up by LokiStack ${keyOf(stack.metadata)}`)
}
