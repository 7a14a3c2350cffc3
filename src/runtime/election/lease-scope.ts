/** A leader's Lease says what it looks after, so that `status` can tell whether anybody looks after a resource. */
import type { Lease } from '../../kube/kinds.ts'
import { groupOf, type Kind, type KubeObject, type ObjectMeta } from '../../kube/objects.ts'
import { parseSelector } from '../../kube/selector-text.ts'
import { matchesSelector } from '../../kube/selectors.ts'
import { covers, type Scope } from '../scope.ts'

export const LEADER_LABEL = 'keelson.dev/leader'
const GROUPS = 'keelson.dev/api-groups'
const NAMESPACES = 'keelson.dev/namespaces'
const SELECTOR = 'keelson.dev/label-selector'

/** Where a leader that is no pod answers `why`, if that is on loopback. */
export const LOCAL_PORT = 'keelson.dev/local-port'

export type LeaseScope = Pick<ObjectMeta, 'labels' | 'annotations'>

export function leaseScopeOf(kinds: Kind[], { namespaces, labelSelector = '' }: Scope, localPort?: number): LeaseScope {
  const groups = [...new Set(kinds.map(groupOf))].join()
  return {
    labels: { [LEADER_LABEL]: 'true' },
    annotations: {
      [GROUPS]: groups,
      [NAMESPACES]: namespaces?.join() ?? '*',
      [SELECTOR]: labelSelector,
      [LOCAL_PORT]: String(localPort ?? ''),
    },
  }
}

export function serves({ metadata: { annotations = {} } }: Lease, resource: KubeObject): boolean {
  const { [GROUPS]: groups = '', [NAMESPACES]: namespaces = '*', [SELECTOR]: selector } = annotations
  return (
    groups.split(',').includes(groupOf(resource)) &&
    covers({ namespaces: namespaces === '*' ? undefined : namespaces.split(',') }, resource.metadata.namespace) &&
    (!selector || matchesSelector(parseSelector(selector), resource.metadata.labels))
  )
}
