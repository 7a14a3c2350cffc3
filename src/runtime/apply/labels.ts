import type { ObjectMeta, StringMap } from '../../kube/objects.ts'

/**
 * A resource's labels for its children. With an applyset's, `kubectl apply --prune` would take them for its own, and delete them.
 *
 * @example make(ConfigMap, { name, labels: inheritedLabels(resource.metadata) }, {})
 */
export function inheritedLabels({ labels = {} }: ObjectMeta): StringMap {
  return Object.fromEntries(Object.entries(labels).filter(([key]) => !key.startsWith('applyset.kubernetes.io/')))
}
