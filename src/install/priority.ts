/**
 * A request that waits for one of our webhooks keeps its seat in the API server's priority level. If the webhook's own
 * requests queued for that level, each would wait for the other until one timed out. So they get a level of their own.
 */
import { make } from '../kube/kinds.ts'
import type { KubeObject, ObjectMeta } from '../kube/objects.ts'
import { FlowSchema, PriorityLevelConfiguration } from '../kube/other-kinds.ts'

const ANYWHERE = { namespaces: ['*'], clusterScope: true }

/** None of these waits for our admission. Any other write may, and stays in the level that ServiceAccounts share. */
const RULES = [
  { verbs: ['get', 'list', 'watch'], apiGroups: ['*'], resources: ['*'], ...ANYWHERE },
  { verbs: ['create'], apiGroups: ['authentication.k8s.io', 'authorization.k8s.io'], resources: ['*'], ...ANYWHERE },
  { verbs: ['*'], apiGroups: ['coordination.k8s.io'], resources: ['leases'], ...ANYWHERE },
]

/** The level, and the FlowSchema that sends the account's reads, access reviews and Leases there. */
export function priorityLevel(metadata: ObjectMeta, serviceAccount: { name: string; namespace: string }): KubeObject[] {
  return [
    make(PriorityLevelConfiguration, metadata, {
      spec: {
        type: 'Limited',
        limited: {
          nominalConcurrencyShares: 20,
          // A list is costed against the nominal seats. With some lent out, it could need more than are left, and stop the rest.
          lendablePercent: 0,
          limitResponse: { type: 'Queue', queuing: { queues: 64, handSize: 6, queueLengthLimit: 50 } },
        },
      },
    }),
    make(FlowSchema, metadata, {
      spec: {
        priorityLevelConfiguration: { name: metadata.name },
        // Before the schemas for ServiceAccounts, of which kube-system's have 900.
        matchingPrecedence: 850,
        distinguisherMethod: { type: 'ByNamespace' },
        rules: [
          {
            subjects: [{ kind: 'ServiceAccount', serviceAccount }],
            resourceRules: RULES,
            nonResourceRules: [{ verbs: ['get'], nonResourceURLs: ['*'] }],
          },
        ],
      },
    }),
  ]
}
