/** Whether the API server reaches the operator's webhooks, which only a request through it can tell. */
import type { Client } from '../../kube/client.ts'
import { ApiError } from '../../kube/errors.ts'
import { make } from '../../kube/kinds.ts'
import type { Kind, KubeObject } from '../../kube/objects.ts'
import { type Controller, controllerFor, hasWebhooks } from '../../runtime/controller/controller.ts'
import { nodeOf, type StatusNode } from './node.ts'

const REMEDY =
  "Let the control plane reach the webhooks' port. On a private GKE cluster, open the firewall or set webhook.port to 10250. Where it cannot reach pods' addresses, as on EKS with an overlay network, set hostNetwork"

/**
 * Tries a dry run, which is refused in one way or another. A user who may not create such a resource learns nothing.
 *
 * @param resources one of them lends its namespace and labels, by which an installation's webhooks are chosen
 */
export async function unreachableWebhooks(
  client: Client,
  controllers: Controller[],
  resources: KubeObject[],
  namespace = client.connection.namespace,
): Promise<StatusNode[]> {
  const guarded = controllers.filter(hasWebhooks)
  const model = resources.find((resource) => controllerFor(resource, guarded))
  const kind: Kind | undefined = ((model && controllerFor(model, guarded)) ?? guarded[0])?.for
  if (!kind) return []
  const probe = make(
    kind,
    { name: 'probe', namespace: model?.metadata.namespace ?? namespace, labels: model?.metadata.labels },
    {},
  )
  const error = await client.create(kind, probe, { dryRun: true }).catch((thrown: unknown) => thrown)
  // These are the API server's words.
  const [, name = '', cause] =
    (error instanceof ApiError && /failed calling webhook "([^"]+\.keelson\.dev)": (.*)/s.exec(error.message)) || []
  if (!cause) return []
  const summary = `the API server cannot reach it, so ${kind.plural} cannot be written: ${cause}`
  const webhook = { apiVersion: '', kind: 'Webhook', metadata: { name } }
  return [nodeOf(webhook, { state: 'failed', summary, cause: 'WebhookUnreachable', next: REMEDY }, [])]
}
