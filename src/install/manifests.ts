import type { IValidatingWebhook } from 'kubernetes-models/admissionregistration.k8s.io/v1'
import type { WebhookConfiguration } from '../kube/kinds.ts'
import type { KubeObject } from '../kube/objects.ts'
import { parseSelector } from '../kube/selector-text.ts'
import type { LabelSelector } from '../kube/selectors.ts'
import type { Controller } from '../runtime/controller/controller.ts'
import type { Operator } from '../runtime/controller/operator.ts'
import { deployment, disruptionBudget, labelsOf, service } from './deployment.ts'
import { webhookConfigurations } from './installation.ts'
import type { Placement, Plan } from './plan.ts'
import { accountAndRoles } from './rbac.ts'

export function defaultControllers(operator: Operator): Controller[] {
  return operator.controllers(operator.settings.parse({}))
}

/** An operator that needs every permission in the cluster is installed only when it is asked for. */
export function defaultOperators(operators: Operator[]): string[] {
  return operators
    .filter((operator) => !defaultControllers(operator).some(({ ownsAnyKind }) => ownsAnyKind))
    .map(({ name }) => name)
}

/**
 * The objects whose deletion takes none of the users' with it: all but the CRDs and the namespace. kubectl applies and
 * deletes in this order, so the pods find all that they need, and the webhooks are gone before their server.
 */
export function operatorObjects(controllers: Controller[], plan: Plan): KubeObject[] {
  const webhooks = serviceWebhooks(controllers, plan).map((configuration) => ({
    ...configuration,
    // The server drops an empty list, which would then differ at each apply.
    webhooks: configuration.webhooks?.length
      ? configuration.webhooks.map((webhook) => narrowed(webhook, plan))
      : undefined,
  }))
  return [
    ...webhooks,
    ...accountAndRoles(controllers, plan),
    service(plan),
    deployment(plan),
    disruptionBudget(plan),
  ].map((object) => ({ ...object, metadata: { ...object.metadata, labels: labelsOf(plan) } }))
}

export function serviceWebhooks(controllers: Controller[], { name, namespace }: Placement): WebhookConfiguration[] {
  return webhookConfigurations(controllers, { service: { name, namespace, port: 443 } }, { name, namespace })
}

/** An installation that is down then blocks no write in another's part of the cluster. */
function narrowed(
  webhook: IValidatingWebhook,
  { namespaces, namespaceSelector, labelSelector }: Plan,
): IValidatingWebhook {
  const listed = namespaces && {
    matchExpressions: [{ key: 'kubernetes.io/metadata.name', operator: 'In', values: namespaces }],
  }
  // A shard's label is on its resources, not on the pods that ask for injection.
  const forPods = webhook.rules?.some(({ resources }) => resources?.includes('pods'))
  return {
    ...webhook,
    namespaceSelector: allOf(
      webhook.namespaceSelector,
      listed,
      namespaceSelector ? parseSelector(namespaceSelector) : {},
    ),
    objectSelector: allOf(webhook.objectSelector, labelSelector && !forPods ? parseSelector(labelSelector) : {}),
  }
}

function allOf(...selectors: (LabelSelector | undefined)[]): LabelSelector | undefined {
  const matchExpressions = selectors.flatMap(({ matchLabels = {}, matchExpressions = [] } = {}) => [
    ...Object.entries(matchLabels).map(([key, value]) => ({ key, operator: 'In', values: [value] })),
    ...matchExpressions,
  ])
  return matchExpressions.length > 0 ? { matchExpressions } : undefined
}
