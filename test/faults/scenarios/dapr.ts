import { cpSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import * as kinds from '../../../src/kube/kinds.ts'
import { encodeData } from '../../../src/kube/secrets.ts'
import { DaprInstance } from '../../../src/operators/dapr/api/kinds.ts'
import { ROOT } from '../../support/process.ts'

const topicOf = (ns) => ({ apiVersion: `${ns}.test.keelson.dev/v1`, kind: 'Topic', plural: 'topics', namespaced: true })

/** Has a CRD and one of its objects, a key that the chart makes up, a root of trust that a pod writes, and claims. */
export const dapr = {
  name: 'dapr',
  operators: ['dapr'],
  clusterWide: true,
  kinds: (ns) => [DaprInstance, kinds.CustomResourceDefinition, kinds.ClusterRole, topicOf(ns)],
  removable: [DaprInstance],
  refuses: DaprInstance,
  switches: ['ha', 'verbose', 'budget', 'role'],

  /** Each run has a CRD of its own, and Helm does not template those. */
  prepare({ dir, name }) {
    const [chart, crd] = [join(dir, 'chart'), join(dir, 'chart/crds/topics.yaml')]
    cpSync(join(ROOT, 'test/faults/chart'), chart, { recursive: true })
    writeFileSync(crd, readFileSync(crd, 'utf8').replaceAll('NAMESPACE', name))
    return [`--dapr-chart=${chart}`, `--dapr-namespace=${name}`]
  },

  objects: ({ mistake, ...values }) => [
    {
      apiVersion: DaprInstance.apiVersion,
      kind: DaprInstance.kind,
      metadata: { name: 'dapr-instance' },
      spec: { values: { ...values, refuse: mistake } },
    },
  ],

  moveIn: startSentry,
  afterDeletion: startSentry,
}

/** Sentry writes its root of trust into the Secret that the chart leaves empty. */
async function startSentry({ ns }) {
  await ns.settled(DaprInstance, 'dapr-instance')
  await ns.edit(kinds.Secret, 'dapr-trust-bundle', { data: encodeData({ 'issuer.key': 'root of trust' }) })
}
