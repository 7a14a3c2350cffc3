import type { CustomKind, ReadContext, StatedCondition, StatedStatus } from 'keelson'
import { ConfigMap, keyOf } from 'keelson/kube'
import { LokiStack } from '../api/lokistack.ts'
import type { Rules } from '../api/rules.ts'
import type { Gates } from '../gates.ts'
import { COMPONENT_LABEL, INSTANCE_LABEL, RULER, STACK_LABELS } from '../stack/components.ts'
import { fileName, hasSameRules, MAX_SHARD_BYTES, selects, validFile } from '../stack/ruler/files.ts'

export async function rulesStatus(
  kind: CustomKind<Rules>,
  rules: Rules,
  gates: Gates,
  context: ReadContext,
): Promise<StatedStatus<Rules>> {
  const stored = (await context.get(kind, rules.metadata.name)) ?? rules
  return { conditions: [await pickedUp(kind, stored, gates, context)] }
}

/** Goes by what is in the stacks' ConfigMaps, and not by what ought to be. */
async function pickedUp(
  kind: CustomKind<Rules>,
  rules: Rules,
  gates: Gates,
  context: ReadContext,
): Promise<StatedCondition> {
  const loadedBy: string[] = []
  const awaited: LokiStack[] = []
  for (const resource of await context.list(LokiStack, { namespace: null })) {
    // A stack with a broken selector says so in its own status.
    if (!(await selects(resource, rules, context).catch(() => false))) continue
    const file = validFile(kind, rules, { resource, gates })
    if (file === undefined)
      return notReady(
        'TooLarge',
        `as a file, these rules are over the limit of ${MAX_SHARD_BYTES} bytes. Split them into several resources`,
      )
    const { namespace, name } = resource.metadata
    const shards = await context.list(ConfigMap, {
      namespace,
      selector: { matchLabels: { ...STACK_LABELS, [INSTANCE_LABEL]: name, [COMPONENT_LABEL]: RULER.name } },
    })
    if (shards.some(({ data }) => hasSameRules(data?.[fileName(rules)], file))) loadedBy.push(keyOf(resource.metadata))
    else awaited.push(resource)
  }
  const obstacle = awaited.map(obstacleOf).find(Boolean)
  if (obstacle) return notReady('NotPickedUp', obstacle)
  if (awaited.length > 0) {
    const stacks = awaited.map(({ metadata }) => keyOf(metadata)).join(', ')
    return {
      type: 'Ready',
      status: 'Unknown',
      reason: 'Pending',
      message: `LokiStack ${stacks} has yet to pick up this version`,
    }
  }
  if (loadedBy.length === 0)
    return notReady(
      'NotSelected',
      'no LokiStack selects these rules: see spec.rules.enabled, selector and namespaceSelector of the stack',
    )
  return ready(`Picked up by LokiStack ${loadedBy.join(', ')}`)
}

/** Why a stack's children do not follow its inputs. The zone reasons are about nodes, and stop no write. */
export function obstacleOf({ metadata, spec, status }: LokiStack): string | undefined {
  if (spec.managementState === 'Unmanaged') return `LokiStack ${keyOf(metadata)} is Unmanaged`
  const degraded = status?.conditions?.find(
    (condition) =>
      condition.type === 'Degraded' && condition.status === 'True' && !condition.reason.startsWith('ReasonZoneAware'),
  )
  return degraded && `LokiStack ${keyOf(metadata)} is degraded: ${degraded.message}`
}

export function ready(message: string): StatedCondition {
  return { type: 'Ready', status: 'True', reason: 'PickedUp', message }
}

export function notReady(reason: string, message: string): StatedCondition {
  return { type: 'Ready', status: 'False', reason, message }
}
