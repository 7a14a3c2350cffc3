import { dig } from '../../kube/json.ts'
import { describe, type KubeObject, type ManagedFieldsEntry } from '../../kube/objects.ts'
import { type Problem, warning } from '../controller/problems.ts'
import { foreignPodFields, isAutoscaled } from './field-ownership.ts'

/**
 * Warns of what others have done to a child that we leave as it is, although it changes what the child does.
 *
 * @param excused the field managers whose additions to a pod spec are expected
 */
export function foreignChanges(child: KubeObject, excused: ManagedFieldsEntry[]): Problem[] {
  const added = foreignPodFields(child, excused)
  return [
    added.length > 0 && `has additions to its pod spec, which stay: ${added.join(', ')}`,
    isAutoscaled(child) && 'has its replicas set by an autoscaler of its own. Scale it by hand once to end that',
    child.kind === 'Deployment' && dig(child, 'spec', 'paused') === true && 'is paused, so no change rolls out',
    dig(child, 'spec', 'type') === 'ExternalName' && 'has been made an ExternalName, and so sends nothing to its pods',
  ].flatMap((text) => (text ? warning({ message: `${describe(child)} ${text}` }) : []))
}
