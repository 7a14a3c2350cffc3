import { type CustomKind, InvalidInput, ProblemError, type ReadContext, type Result, type StatedStatus } from 'keelson'
import { ConfigMap, keyOf } from 'keelson/kube'
import { LokiStack } from '../api/lokistack.ts'
import type { Rules } from '../api/rules.ts'
import type { Gates } from '../gates.ts'
import { COMPONENT_LABEL, INSTANCE_LABEL, RULER, STACK_LABELS } from '../stack/components.ts'
import { fileName, hasSameRules, MAX_SHARD_BYTES, selects, validFile } from '../stack/ruler/files.ts'
import { ZONE_REASONS } from '../stack/zones.ts'

/**
 * The stacks that run these rules. It goes by what is in their ConfigMaps, and not by what ought to be.
 *
 * @throws ProblemError unless there is one, and every stack that selects the rules has this version
 */
export async function stacksRunning(
  kind: CustomKind<Rules>,
  parsed: Rules,
  gates: Gates,
  context: ReadContext,
): Promise<LokiStack[]> {
  const rules = (await context.get(kind, parsed.metadata.name)) ?? parsed
  const running: LokiStack[] = []
  const awaited: LokiStack[] = []
  for (const resource of await context.list(LokiStack, { namespace: null })) {
    // A stack with a broken selector says so in its own status.
    if (!(await selects(resource, rules, context).catch(() => false))) continue
    const file = validFile(kind, rules, { resource, gates })
    if (file === undefined)
      throw new InvalidInput('TooLarge', {
        message: `as a file, these rules are over the limit of ${MAX_SHARD_BYTES} bytes. Split them into several resources`,
      })
    const { namespace, name } = resource.metadata
    const shards = await context.list(ConfigMap, {
      namespace,
      selector: { matchLabels: { ...STACK_LABELS, [INSTANCE_LABEL]: name, [COMPONENT_LABEL]: RULER.name } },
    })
    if (shards.some(({ data }) => hasSameRules(data?.[fileName(rules)], file))) running.push(resource)
    else awaited.push(resource)
  }
  for (const stack of awaited) requireFollowing(stack)
  if (awaited.length > 0) {
    const message = `LokiStack ${namesOf(awaited)} has yet to pick up this version`
    throw new ProblemError({ severity: 'waiting', reason: 'Pending', message })
  }
  if (running.length === 0)
    throw notSelected(
      'no LokiStack selects these rules: see spec.rules.enabled, selector and namespaceSelector of the stack',
    )
  return running
}

export function notSelected(message: string): InvalidInput {
  return new InvalidInput('NotSelected', { message })
}

/** Throws if a stack's children do not follow its inputs. The zone reasons are about nodes, and stop no write. */
export function requireFollowing({ metadata, spec, status }: LokiStack): void {
  const [reason, stack] = ['NotPickedUp', `LokiStack ${keyOf(metadata)}`]
  if (spec.managementState === 'Unmanaged') throw new InvalidInput(reason, { message: `${stack} is Unmanaged` })
  const active = (type: string) => status?.conditions?.find((other) => other.type === type && other.status === 'True')
  const degraded = active('Degraded')
  if (!degraded || Object.values(ZONE_REASONS).includes(degraded.reason)) return
  const severity = active('Stalled') ? 'stalled' : 'waiting'
  throw new ProblemError({ severity, reason, message: `${stack} is degraded: ${degraded.message}` })
}

export function pickedUpStatus({ synced, ready }: Result<LokiStack[]>): StatedStatus<Rules> {
  if (synced)
    return { conditions: { Ready: { reason: 'PickedUp', message: `Picked up by LokiStack ${namesOf(synced)}` } } }
  return { conditions: { Ready: { status: ready.reason === 'Pending' ? 'Unknown' : 'False' } } }
}

function namesOf(stacks: LokiStack[]): string {
  return stacks.map(({ metadata }) => keyOf(metadata)).join(', ')
}
