/** Says why rules that a ruler runs can still come to nothing. */
import type { HookContext } from 'keelson'
import { dig, keyOf, valueAt } from 'keelson/kube'
import type { LokiStack } from '../api/lokistack.ts'
import { RulerConfig } from '../api/ruler-config.ts'
import { AlertingRule, type Rules } from '../api/rules.ts'
import { WRITTEN_TENANTS_ANNOTATION } from '../api/written-tenants.ts'

/** @param stacks those that run the rules. One that has a use for them is enough */
export async function warnOfIdleRules(rules: Rules, stacks: LokiStack[], context: HookContext): Promise<void> {
  const { tenantID } = rules.spec
  const [first] = stacks
  if (!first) return
  const named = `LokiStack ${keyOf(first.metadata)}`
  if (stacks.every((stack) => writtenTenants(stack)?.includes(tenantID) === false))
    context.warn(['spec', 'tenantID'], `nothing writes logs for the tenant ${tenantID} to ${named}`, 'TenantNotWritten')

  const isAlerting = rules.kind === AlertingRule.kind
  const hasReceiver = async ({ metadata, spec }: LokiStack): Promise<boolean> => {
    // As stored, and so perhaps not valid.
    const config = (await context.get(RulerConfig, metadata.name, metadata.namespace))?.spec
    if (!isAlerting) return dig(config, 'remoteWrite', 'enabled') === true
    const own = [dig(config, 'alertmanager'), dig(config, 'overrides', tenantID, 'alertmanager')]
    return own.some((one) => valueAt(one, ['endpoints', 0])) || String(spec.tenants?.mode).startsWith('openshift')
  }
  if ((await Promise.all(stacks.map(hasReceiver))).includes(true)) return
  const config = `a RulerConfig ${first.metadata.name} beside it`
  const [reason, message] = isAlerting
    ? [
        'NoAlertmanager',
        `its alerts reach nobody, since ${named} has no Alertmanager. Name one in ${config}, or in its TelemetryStack's spec.alertmanager`,
      ]
    : ['NoRemoteWrite', `its metrics go nowhere, since ${named} has no remote write. Set remoteWrite in ${config}`]
  context.warn([], message, reason)
}

function writtenTenants({ metadata }: LokiStack): string[] | undefined {
  return metadata.annotations?.[WRITTEN_TENANTS_ANNOTATION]?.split(',')
}
