import { randomUUID } from 'node:crypto'
import { readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { expect, inject } from 'vitest'
import { Client } from '../../src/kube/client.ts'
import { CustomResourceDefinition, make, Namespace } from '../../src/kube/kinds.ts'
import { kubeconfigConnection } from '../../src/kube/kubeconfig.ts'
import { groupOf, versionOf } from '../../src/kube/objects.ts'
import { findPrograms } from '../../src/sandbox/programs.ts'
import { eventually } from './eventually.ts'
import { conditionOf, namespaceScope } from './namespace.ts'
import { launch } from './process.ts'

export { conditionOf, eventually }

export function jsonLines(text) {
  return text.split('\n').slice(0, -1).map(JSON.parse)
}

/** The admin's view of a sandbox: the shared one, unless `dir` names another. */
export async function connectCluster(dir = inject('sandboxDir')) {
  const kubeconfig = join(dir, 'kubeconfig')
  const connection = await kubeconfigConnection([kubeconfig])
  const client = new Client(connection)
  const programs = await findPrograms({ env: process.env })
  const tryKubectl = (args, input) =>
    launch(programs.kubectl, ['--kubeconfig', kubeconfig, '--cache-dir', join(dir, 'kubectl'), ...args], {
      input: typeof input === 'object' ? JSON.stringify(input) : input,
    }).ended

  const cluster = {
    dir,
    kubeconfig,
    connection,
    client,
    operatorLog: () => jsonLines(readFileSync(join(dir, 'operator.log'), 'utf8')),
    operatorPid: () => Number(readFileSync(join(dir, 'operator.pid'), 'utf8')),
    /** The operator's requests. `since` goes by their arrival, because each is logged only after its answer. */
    audit: (since = 0) =>
      jsonLines(readFileSync(join(dir, 'audit.log'), 'utf8')).filter(
        ({ requestReceivedTimestamp }) => Date.parse(requestReceivedTimestamp) >= since,
      ),
    /** Apart from those of its Lease. */
    writes: (since) =>
      cluster
        .audit(since)
        .filter(({ verb, objectRef }) => !['get', 'list', 'watch'].includes(verb) && objectRef?.resource !== 'leases'),

    /** Resolves to the time at which the sandbox started the next process. */
    async killOperator(signal = 'SIGKILL') {
      const pid = cluster.operatorPid()
      process.kill(pid, signal)
      await eventually(() => expect(cluster.operatorPid()).not.toBe(pid))
      return statSync(join(dir, 'operator.pid')).mtimeMs
    },

    /** Installs a CRD that stands in for another project's. */
    async installKind(kind) {
      const name = `${kind.plural}.${groupOf(kind)}`
      const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } }
      const spec = {
        group: groupOf(kind),
        scope: kind.namespaced ? 'Namespaced' : 'Cluster',
        names: { kind: kind.kind, plural: kind.plural },
        versions: [{ name: versionOf(kind), served: true, storage: true, schema }],
      }
      await cluster.installCrd(
        make(
          CustomResourceDefinition,
          { name, annotations: { 'api-approved.kubernetes.io': 'unapproved, a test' } },
          { spec },
        ),
        kind,
      )
    },

    async installCrd(crd, kind) {
      await client.apply(CustomResourceDefinition, crd)
      await eventually(async () => expect(await client.discover(kind)).toBeDefined())
    },

    /** A fresh namespace, with the usual calls bound to it. */
    async namespace(metadata = {}) {
      const namespace = metadata.name ?? `test-${randomUUID().slice(0, 8)}`
      await client.create(Namespace, make(Namespace, { name: namespace, ...metadata }, {}))
      return namespaceScope(namespace, { client, tryKubectl, eventually })
    },
  }
  return cluster
}
