import type { ReadContext } from 'keelson'
import { type KubeObject, type LabelSelector, matchesSelector, Namespace } from 'keelson/kube'
import type { LokiStack } from '../../api/lokistack.ts'

interface Namespaces {
  namespaces?: string[]
  namespaceSelector?: LabelSelector
}

/** Whether a stack asks for these rules. */
export async function selects(
  { metadata, spec: { rules } }: LokiStack,
  candidate: KubeObject,
  context: ReadContext,
): Promise<boolean> {
  const { namespace = '', labels } = candidate.metadata
  if (!rules?.enabled || !rules.selector || !matchesSelector(rules.selector, labels)) return false
  if (namespace === metadata.namespace) return true
  for (const source of rules.namespaceSelector ? [rules] : (rules.tenants ?? []))
    if (await includes(source, namespace, context)) return true
  return false
}

/** Whether a stack lets the rules of a namespace query a tenant. */
export async function mayQuery(
  { spec: { rules } }: LokiStack,
  { namespace = '', tenant }: { namespace?: string; tenant: string },
  context: ReadContext,
): Promise<boolean> {
  if (!rules?.tenants) return true
  for (const entry of rules.tenants) {
    const isOfTenant = entry.tenantID === tenant
    if ((isOfTenant || entry.exclusive) && (await includes(entry, namespace, context))) return isOfTenant
  }
  return false
}

async function includes(
  { namespaces, namespaceSelector }: Namespaces,
  name: string,
  context: ReadContext,
): Promise<boolean> {
  if (namespaces?.includes(name)) return true
  return (
    namespaceSelector !== undefined &&
    matchesSelector(namespaceSelector, (await context.get(Namespace, name))?.metadata.labels)
  )
}
