import {
  type CustomKind,
  type HookContext,
  InvalidInput,
  type Problem,
  ProblemError,
  type ReadContext,
  type Result,
  type StatedStatus,
} from 'keelson'
import { ConfigMap, keyOf } from 'keelson/kube'
import { LokiStack } from '../api/lokistack.ts'
import type { Rules } from '../api/rules.ts'
import type { Gates } from '../gates.ts'
import { COMPONENT_LABEL, INSTANCE_LABEL, RULER, STACK_LABELS } from '../stack/components.ts'
import { MAX_SHARD_BYTES, type RuleFile, validFile } from '../stack/ruler/files.ts'
import { filesIn, hasSameRules } from '../stack/ruler/running.ts'
import { mayQuery, selects } from '../stack/ruler/selection.ts'
import { ZONE_REASONS } from '../stack/zones.ts'

const PENDING = 'Pending'

/** The stacks that select a resource, by whether they have this version. */
export interface Uptake {
  running: LokiStack[]
  lacking?: LokiStack[]
}

/**
 * Goes by what is in the stacks' ConfigMaps, and not by what ought to be. One stack that runs the rules is enough,
 * since anybody can make another that selects them.
 *
 * @throws ProblemError unless there is one
 */
export async function uptakeOf(
  kind: CustomKind<Rules>,
  parsed: Rules,
  gates: Gates,
  context: HookContext,
): Promise<Uptake> {
  const rules = (await context.get(kind, parsed.metadata.name)) ?? parsed
  const running: LokiStack[] = []
  const lacking = new Map<LokiStack, Problem>()
  for (const resource of await context.list(LokiStack, { namespace: null })) {
    // A stack with a broken selector says so in its own status.
    if (!(await selects(resource, rules, context).catch(() => false))) continue
    const problem = await whyLacking(resource, rules, validFile(kind, rules, { resource, gates }), context)
    if (problem) lacking.set(resource, problem)
    else running.push(resource)
  }
  const problems = [...lacking.values()]
  const awaited = problems.filter(({ reason }) => reason === PENDING)
  if (running.length === 0 && problems.length === 0)
    throw notSelected(
      'no LokiStack selects these rules: see spec.rules.enabled, selector and namespaceSelector of the stack',
    )
  if (running.length === 0) throw new ProblemError(awaited.length > 0 ? awaited : problems)
  for (const problem of problems) if (problem.reason !== PENDING) context.report({ ...problem, severity: 'warning' })
  return { running, lacking: [...lacking.keys()] }
}

async function whyLacking(
  stack: LokiStack,
  { metadata: { namespace }, spec: { tenantID: tenant } }: Rules,
  file: RuleFile | undefined,
  context: ReadContext,
): Promise<Problem | undefined> {
  const named = `LokiStack ${keyOf(stack.metadata)}`
  if (!file) {
    const message = `as a file, these rules are over the limit of ${MAX_SHARD_BYTES} bytes. Split them into several resources`
    return { severity: 'stalled', reason: 'TooLarge', message }
  }
  if (!(await mayQuery(stack, { namespace, tenant }, context).catch(() => true)))
    return {
      severity: 'stalled',
      reason: 'TenantNotAllowed',
      path: ['spec', 'tenantID'],
      message: `${named} does not let the rules of the namespace ${namespace} query the tenant ${tenant}`,
      next: "Name another tenant, or have this namespace added to the stack's spec.rules.tenants",
    }
  const shards = await context.list(ConfigMap, {
    namespace: stack.metadata.namespace,
    selector: {
      matchLabels: { ...STACK_LABELS, [INSTANCE_LABEL]: stack.metadata.name, [COMPONENT_LABEL]: RULER.name },
    },
  })
  if (shards.some((shard) => hasSameRules(filesIn(shard).get(file.name), file))) return undefined
  const message = `${named} has yet to pick up this version`
  return whyNotFollowing(stack) ?? { severity: 'waiting', reason: PENDING, message }
}

export function notSelected(message: string): InvalidInput {
  return new InvalidInput('NotSelected', { message })
}

/** Why a stack's children do not follow its inputs. The zone reasons are about nodes, and stop no write. */
export function whyNotFollowing({ metadata, spec, status }: LokiStack): Problem | undefined {
  const [reason, stack] = ['NotPickedUp', `LokiStack ${keyOf(metadata)}`]
  if (spec.managementState === 'Unmanaged') return { severity: 'stalled', reason, message: `${stack} is Unmanaged` }
  const active = (type: string) => status?.conditions?.find((other) => other.type === type && other.status === 'True')
  const degraded = active('Degraded')
  if (!degraded || Object.values(ZONE_REASONS).includes(degraded.reason)) return undefined
  const severity = active('Stalled') ? 'stalled' : 'waiting'
  return { severity, reason, message: `${stack} is degraded: ${degraded.message}` }
}

export function pickedUpStatus({ synced, ready }: Result<Uptake>): StatedStatus<Rules> {
  if (!synced) return { conditions: { Ready: { status: ready.reason === PENDING ? 'Unknown' : 'False' } } }
  const { running, lacking = [] } = synced
  const others = lacking.length > 0 ? `, but not by ${namesOf(lacking)}` : ''
  return {
    conditions: { Ready: { reason: 'PickedUp', message: `Picked up by LokiStack ${namesOf(running)}${others}` } },
  }
}

function namesOf(stacks: LokiStack[]): string {
  return stacks.map(({ metadata }) => keyOf(metadata)).join(', ')
}
