import type { IValidatingWebhook } from 'kubernetes-models/admissionregistration.k8s.io/v1'
import type { WebhookConfiguration } from '../kube/kinds.ts'
import type { KubeObject } from '../kube/objects.ts'
import { parseSelector } from '../kube/selector-text.ts'
import type { LabelSelector } from '../kube/selectors.ts'
import { type Controller, servesWebhooks } from '../runtime/controller/controller.ts'
import type { Operator } from '../runtime/controller/operator.ts'
import { excluding } from '../runtime/webhooks/mutation.ts'
import {
  configAnnotation,
  deployment,
  disruptionBudget,
  keyOf,
  networkPolicy,
  service,
  serviceAccount,
} from './deployment.ts'
import { webhookConfigurations } from './installation.ts'
import { observers } from './observers.ts'
import type { Placement, Plan, Shipped } from './plan.ts'
import { priorityLevel } from './priority.ts'
import { aggregatedRole, roles } from './rbac.ts'
import { each, filled, input, when } from './template.ts'

export function defaultControllers(operator: Operator): Controller[] {
  return operator.controllers(operator.settings.parse({}))
}

/** An operator that needs every permission in the cluster is installed only when it is asked for. */
export function defaultOperators(operators: Operator[]): string[] {
  return operators
    .filter((operator) => !defaultControllers(operator).some(({ ownsAnyKind }) => ownsAnyKind))
    .map(({ name }) => name)
}

/** All but the CRDs, the roles and the webhooks, which the chart puts together from each operator's. */
export function describedObjects(program: Shipped): KubeObject[] {
  const account = { name: input('account'), namespace: input('namespace') }
  const level = priorityLevel({ name: input('name'), labels: input('labels') }, account)
  return [
    serviceAccount(),
    ...level.map((object) => when('priorityLevel', object)),
    service(),
    networkPolicy(),
    deployment(program),
    disruptionBudget(),
    ...observers(program),
    each('extraObjects'),
  ]
}

/**
 * The objects whose deletion takes none of the users' with it: all but the CRDs and the namespace. kubectl applies and
 * deletes in this order, so the pods find all that they need, and the webhooks are gone before their server.
 */
export function operatorObjects(controllers: Controller[], plan: Plan): KubeObject[] {
  const { name, namespace, values } = plan
  const inputs = inputsOf(controllers, plan)
  const listed = values.watch.namespaces
  const placement = {
    name,
    namespace,
    serviceAccount: inputs.account,
    namespaces: listed.length > 0 ? [...new Set(listed)] : undefined,
  }
  const webhooks = serviceWebhooks(controllers, placement).map((configuration) => ({
    ...configuration,
    // The server drops an empty list, which would then differ at each apply.
    webhooks: configuration.webhooks?.length
      ? configuration.webhooks.map((webhook) => narrowed(webhook, plan))
      : undefined,
  }))
  const aggregates = values.aggregatedRoles && !values.runFlags.includes('--trust-authors')
  const own = [...webhooks, ...roles(controllers, placement), ...(aggregates ? aggregatedRole(controllers, name) : [])]
  return [
    ...own.map((object) => ({
      ...object,
      metadata: { ...object.metadata, labels: { ...inputs.labels, ...object.metadata.labels } },
    })),
    ...filled(describedObjects(plan.program), inputs),
  ]
}

/** The chart's `_helpers.tpl` has the same. */
function inputsOf(controllers: Controller[], { program, name, namespace, image, values, configFiles }: Plan) {
  const selector = { 'app.kubernetes.io/name': program.name, 'app.kubernetes.io/instance': name }
  const labels = { ...values.commonLabels, ...selector }
  const configured = program.operators.filter(
    (operator) => values.operators.includes(operator.name) && configFiles[operator.name],
  )
  const files = configured.map((operator) => [configAnnotation(operator), configFiles[operator.name]])
  return {
    ...values,
    name,
    namespace,
    selector,
    labels,
    allPodLabels: { ...values.commonLabels, ...values.podLabels, ...selector },
    allPodAnnotations: { ...values.podAnnotations, ...Object.fromEntries(files) },
    monitorLabels: { ...values.monitoring.labels, ...labels },
    dashboardLabels: { grafana_dashboard: '1', ...labels },
    imageName: image,
    account: values.serviceAccountName || name,
    pullSecrets: values.imagePullSecrets.map((secret) => ({ name: secret })),
    operatorNames: values.operators.join(),
    on: Object.fromEntries(values.operators.map((operator) => [keyOf(operator), true])),
    configs: Object.fromEntries(configured.map((operator) => [keyOf(operator.name), true])),
    hasWebhooks: controllers.some(servesWebhooks),
    namespaceNames: [...new Set(values.watch.namespaces)].join(),
    // They stay as they were written, since the Grafana operator's Lease is named for them.
    namespaceSelector: values.watch.namespaceSelector.trim(),
    labelSelector: values.watch.labelSelector.trim(),
  }
}

export function serviceWebhooks(controllers: Controller[], { name, namespace }: Placement): WebhookConfiguration[] {
  return webhookConfigurations(controllers, { service: { name, namespace, port: 443 } }, { name, namespace })
}

/** An installation that is down then blocks no write in another's part of the cluster. */
function narrowed(webhook: IValidatingWebhook, { namespace, values }: Plan): IValidatingWebhook {
  const {
    watch,
    webhook: { pods },
  } = values
  const parsed = (text: string): LabelSelector => (text.trim() ? parseSelector(text) : {})
  const names = { key: 'kubernetes.io/metadata.name', operator: 'In', values: [...new Set(watch.namespaces)] }
  const scope = [names.values.length > 0 ? { matchExpressions: [names] } : {}, parsed(watch.namespaceSelector)]
  if (!webhook.matchConditions)
    return {
      ...webhook,
      namespaceSelector: allOf(webhook.namespaceSelector, ...scope),
      objectSelector: allOf(webhook.objectSelector, parsed(watch.labelSelector)),
    }
  // A shard's label is on its resources, not on the pods that ask for injection.
  return {
    ...webhook,
    matchConditions: excluding([namespace, ...pods.excludeNamespaces]),
    namespaceSelector: allOf(...scope, parsed(pods.namespaceSelector)),
    objectSelector: allOf(parsed(pods.objectSelector)),
    timeoutSeconds: pods.timeoutSeconds,
  }
}

function allOf(...selectors: (LabelSelector | undefined)[]): LabelSelector | undefined {
  const matchExpressions = selectors.flatMap(({ matchLabels = {}, matchExpressions = [] } = {}) => [
    ...Object.entries(matchLabels).map(([key, value]) => ({ key, operator: 'In', values: [value] })),
    ...matchExpressions,
  ])
  return matchExpressions.length > 0 ? { matchExpressions } : undefined
}
