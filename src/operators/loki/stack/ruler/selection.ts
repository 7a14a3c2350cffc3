import type { ReadContext } from 'keelson'
import { type KubeObject, type LabelSelector, matchesSelector, Namespace } from 'keelson/kube'
import type { LokiStack } from '../../api/lokistack.ts'

/** Whether a stack asks for these rules. */
export async function selects(
  { metadata, spec: { rules } }: LokiStack,
  candidate: KubeObject,
  context: ReadContext,
): Promise<boolean> {
  const { namespace = '', labels } = candidate.metadata
  if (!rules?.enabled || !rules.selector || !matchesSelector(rules.selector, labels)) return false
  return namespace === metadata.namespace || matchesNamespace(rules.namespaceSelector, namespace, context)
}

/** Whether a stack lets the rules of a namespace query a tenant. */
export async function mayQuery(
  { spec: { rules } }: LokiStack,
  { namespace = '', tenant }: { namespace?: string; tenant: string },
  context: ReadContext,
): Promise<boolean> {
  if (!rules?.tenants) return true
  for (const { tenantID, namespaces, namespaceSelector } of rules.tenants) {
    if (tenantID !== tenant) continue
    if (namespaces?.includes(namespace) || (await matchesNamespace(namespaceSelector, namespace, context))) return true
  }
  return false
}

async function matchesNamespace(
  selector: LabelSelector | undefined,
  name: string,
  context: ReadContext,
): Promise<boolean> {
  return selector !== undefined && matchesSelector(selector, (await context.get(Namespace, name))?.metadata.labels)
}
