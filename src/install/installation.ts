import type { IValidatingWebhook, IWebhookClientConfig } from 'kubernetes-models/admissionregistration.k8s.io/v1'
import { binding } from '../kube/bindings.ts'
import * as kinds from '../kube/kinds.ts'
import { make } from '../kube/kinds.ts'
import { groupOf, type KubeObject, versionOf } from '../kube/objects.ts'
import { customResourceDefinition } from '../runtime/api/crd.ts'
import { type Controller, hasWebhooks } from '../runtime/controller.ts'
import { rulesFor } from '../runtime/rbac.ts'
import { DEFAULT_INSTALLATION } from '../runtime/scope.ts'
import { mutationWebhook } from '../runtime/webhooks/mutation.ts'
import { admissionPath, webhooksName } from '../runtime/webhooks/paths.ts'
import { atPath } from '../runtime/webhooks/registration.ts'

export const OPERATOR_NAMESPACE = 'keelson-system'
export const OPERATOR_ACCOUNT = 'keelson'

const WEBHOOKS_NAME = webhooksName(DEFAULT_INSTALLATION)

export function crds(controllers: Controller[]): KubeObject[] {
  return controllers.map((controller) => customResourceDefinition(controller.for))
}

/** The operator's namespace and account, and the rights that these controllers need. */
export function accountAndRights(controllers: Controller[]): KubeObject[] {
  const clusterWide = { name: OPERATOR_ACCOUNT }
  const local = { name: OPERATOR_ACCOUNT, namespace: OPERATOR_NAMESPACE }
  const { cluster, watched, home } = rulesFor(controllers, { name: DEFAULT_INSTALLATION })
  return [
    make(kinds.Namespace, { name: OPERATOR_NAMESPACE }, {}),
    make(kinds.ServiceAccount, local, {}),
    make(kinds.ClusterRole, clusterWide, { rules: [...cluster, ...watched] }),
    make(kinds.ClusterRoleBinding, clusterWide, binding(kinds.ClusterRole, OPERATOR_ACCOUNT, local)),
    make(kinds.Role, local, { rules: home }),
    make(kinds.RoleBinding, local, binding(kinds.Role, OPERATOR_ACCOUNT, local)),
  ]
}

/** They have no `caBundle`: the operator issues its certificate for `target`, and fills that in. */
export function webhookConfigurations(controllers: Controller[], target: IWebhookClientConfig): KubeObject[] {
  const webhooks = (step: 'mutate' | 'validate'): IValidatingWebhook[] =>
    controllers.filter(hasWebhooks).map(({ for: kind }) => ({
      name: `${step}.${kind.plural}.keelson.dev`,
      clientConfig: atPath(target, admissionPath(step, kind)),
      // A request in an older version is converted to this one first.
      rules: [
        {
          apiGroups: [groupOf(kind)],
          apiVersions: [versionOf(kind)],
          resources: [kind.plural],
          operations: ['CREATE', 'UPDATE'],
        },
      ],
      matchPolicy: 'Equivalent',
      failurePolicy: 'Fail',
      sideEffects: 'None',
      admissionReviewVersions: ['v1'],
    }))
  const foreign = controllers.flatMap(({ mutates }) =>
    mutates ? mutationWebhook(mutates, target, OPERATOR_NAMESPACE) : [],
  )
  return [
    make(
      kinds.MutatingWebhookConfiguration,
      { name: WEBHOOKS_NAME },
      { webhooks: [...webhooks('mutate'), ...foreign] },
    ),
    make(kinds.ValidatingWebhookConfiguration, { name: WEBHOOKS_NAME }, { webhooks: webhooks('validate') }),
  ]
}
