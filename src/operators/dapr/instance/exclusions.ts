/** AKS adds to each webhook's selector, to keep it from its own namespaces, and does so again whenever that is undone. */
import {
  isKind,
  type KubeObject,
  MutatingWebhookConfiguration,
  sameJson,
  ValidatingWebhookConfiguration,
} from 'keelson/kube'

const PLATFORM_LABELS = ['control-plane', 'kubernetes.azure.com/managedby']

export function keepPlatformExclusions(rendered: KubeObject, live: KubeObject | undefined): KubeObject {
  const kind =
    rendered.kind === MutatingWebhookConfiguration.kind ? MutatingWebhookConfiguration : ValidatingWebhookConfiguration
  if (!live || !isKind(kind, rendered) || !isKind(kind, live)) return rendered
  const webhooks = rendered.webhooks?.map((webhook) => {
    const own = webhook.namespaceSelector?.matchExpressions ?? []
    const added = (live.webhooks?.find(({ name }) => name === webhook.name)?.namespaceSelector?.matchExpressions ?? [])
      .filter(({ key, operator }) => PLATFORM_LABELS.includes(key) && ['NotIn', 'DoesNotExist'].includes(operator))
      .filter((expression) => !own.some((other) => sameJson(other, expression)))
    // A selector that the chart leaves unset is not ours, and stays by itself.
    if (!webhook.namespaceSelector || added.length === 0) return webhook
    return { ...webhook, namespaceSelector: { ...webhook.namespaceSelector, matchExpressions: [...own, ...added] } }
  })
  return { ...rendered, webhooks } as KubeObject
}
