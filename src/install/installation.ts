import type { IValidatingWebhook, IWebhookClientConfig } from 'kubernetes-models/admissionregistration.k8s.io/v1'
import * as kinds from '../kube/kinds.ts'
import { make } from '../kube/kinds.ts'
import { groupOf, type KubeObject, versionOf } from '../kube/objects.ts'
import { customResourceDefinition } from '../runtime/api/crd.ts'
import { type Controller, hasMutatingWebhook, hasWebhooks, ofOwnKinds } from '../runtime/controller/controller.ts'
import { DEFAULT_INSTALLATION } from '../runtime/scope.ts'
import { mutationsOf, mutationWebhook, SYSTEM_NAMESPACE } from '../runtime/webhooks/mutation.ts'
import { admissionPath, atPath, webhooksName } from '../runtime/webhooks/paths.ts'
import type { Placement } from './plan.ts'
import { priorityLevel } from './priority.ts'
import { roles } from './rbac.ts'

export const OPERATOR_NAMESPACE = 'keelson-system'
export const OPERATOR_ACCOUNT = DEFAULT_INSTALLATION

const DEFAULT_PLACEMENT: Placement = { name: DEFAULT_INSTALLATION, namespace: OPERATOR_NAMESPACE }

export function crds(controllers: Controller[]): KubeObject[] {
  return ofOwnKinds(controllers).map((controller) => customResourceDefinition(controller.for))
}

/** It has no labels, since it may be one that the user has other things in. */
export function homeNamespace(name: string): KubeObject {
  return make(kinds.Namespace, { name }, {})
}

/** The default installation's namespace and ServiceAccount, with its priority level and the RBAC rules of these controllers. */
export function defaultAccount(controllers: Controller[]): KubeObject[] {
  const account = { name: OPERATOR_ACCOUNT, namespace: OPERATOR_NAMESPACE }
  return [
    homeNamespace(OPERATOR_NAMESPACE),
    make(kinds.ServiceAccount, account, {}),
    ...priorityLevel({ name: DEFAULT_INSTALLATION }, account),
    ...roles(controllers, DEFAULT_PLACEMENT),
  ]
}

/** They have no `caBundle`: the operator issues its certificate for `target`, and fills that in. */
export function webhookConfigurations(
  controllers: Controller[],
  target: IWebhookClientConfig,
  placement = DEFAULT_PLACEMENT,
): kinds.WebhookConfiguration[] {
  const webhooks = (step: 'mutate' | 'validate', some: Controller[]): IValidatingWebhook[] =>
    some.filter(step === 'mutate' ? hasMutatingWebhook : hasWebhooks).map((controller) => ({
      name: `${step}.${controller.for.plural}.keelson.dev`,
      clientConfig: atPath(target, admissionPath(step, controller.for)),
      // A request in an older version is converted to this one first.
      rules: [
        {
          apiGroups: [groupOf(controller.for)],
          apiVersions: [versionOf(controller.for)],
          resources: [controller.for.plural],
          operations: ['CREATE', 'UPDATE'],
          scope: controller.for.namespaced ? 'Namespaced' : 'Cluster',
        },
      ],
      matchPolicy: 'Equivalent',
      // Failing closed there, a webhook for pods or Deployments could keep the operator, or the cluster, from starting.
      ...(controller.for.selector && {
        objectSelector: controller.for.selector,
        namespaceSelector: {
          matchExpressions: [
            { key: 'kubernetes.io/metadata.name', operator: 'NotIn', values: [placement.namespace, SYSTEM_NAMESPACE] },
          ],
        },
      }),
      // A resource with no recorded author is trusted with nothing, so a webhook that only records may be missed.
      failurePolicy: hasWebhooks(controller) ? 'Fail' : 'Ignore',
      sideEffects: 'None',
      // What is defaulted and signed has to be the spec as the other webhooks leave it.
      ...(step === 'mutate' && { reinvocationPolicy: 'IfNeeded' }),
      admissionReviewVersions: ['v1'],
    }))
  // Controller by controller, since the chart puts its list together from each operator's.
  const mutating = controllers.flatMap((controller) => [
    ...webhooks('mutate', [controller]),
    ...mutationsOf([controller]).map((mutation) => mutationWebhook(mutation, target, placement.namespace)),
  ])
  // AKS would add to each selector, which Helm 4 takes for a conflict. Its own namespaces have none of our resources.
  const metadata = { name: webhooksName(placement.name), annotations: { 'admissions.enforcer/disabled': 'true' } }
  return [
    make(kinds.MutatingWebhookConfiguration, metadata, {
      webhooks: mutating.map(withScope),
    }),
    make(kinds.ValidatingWebhookConfiguration, metadata, {
      webhooks: webhooks('validate', controllers).map(withScope),
    }),
  ]
}

/** Left to the server's default, the scope would be a difference to kubectl at each apply. */
function withScope(webhook: IValidatingWebhook): IValidatingWebhook {
  return { ...webhook, rules: webhook.rules?.map((rule) => ({ ...rule, scope: rule.scope ?? 'Namespaced' })) }
}
