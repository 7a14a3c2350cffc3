import { randomUUID } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { expect, inject } from 'vitest'
import { Client } from '../../src/kube/client.ts'
import { discoverKind } from '../../src/kube/discovery.ts'
import { CustomResourceDefinition, Event, make, Namespace } from '../../src/kube/kinds.ts'
import { kubeconfigConnection } from '../../src/kube/kubeconfig.ts'
import { groupOf, versionOf } from '../../src/kube/objects.ts'
import { findPrograms } from '../../src/sandbox/programs.ts'
import { launch } from './process.ts'

/** Unlike `vi.waitFor`, it also works outside a test, as in the fault suite. */
export async function eventually(check) {
  for (const deadline = performance.now() + 60_000; ; await setTimeout(50)) {
    try {
      return await check()
    } catch (error) {
      if (performance.now() > deadline) throw error
    }
  }
}

export function conditionOf(resource, type = 'Ready') {
  return resource?.status?.conditions?.find((condition) => condition.type === type)
}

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
      input: input && JSON.stringify(input),
    }).ended

  const cluster = {
    dir,
    kubeconfig,
    connection,
    client,
    operatorLog: () => jsonLines(readFileSync(join(dir, 'operator.log'), 'utf8')),
    operatorPid: () => Number(readFileSync(join(dir, 'operator.pid'), 'utf8')),
    audit: () => jsonLines(readFileSync(join(dir, 'audit.log'), 'utf8')),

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
      await eventually(async () => expect(await discoverKind(client, kind)).toBeDefined())
    },

    /** A fresh namespace, with the usual calls bound to it. Hand edits go through kubectl, under its field managers. */
    async namespace(metadata = {}) {
      const namespace = metadata.name ?? `test-${randomUUID().slice(0, 8)}`
      await client.create(Namespace, make(Namespace, { name: namespace, ...metadata }, {}))
      const scope = {
        name: namespace,
        get: (kind, name) => client.get(kind, { namespace, name }),
        list: async (kind, options) => (await client.list(kind, { namespace, ...options })).items,
        names: async (kind, options) => (await scope.list(kind, options)).map(({ metadata }) => metadata.name),
        create: (kind, object) =>
          client.create(kind, {
            apiVersion: kind.apiVersion,
            kind: kind.kind,
            ...object,
            metadata: { namespace, ...object.metadata },
          }),
        patch: (kind, name, patch, options) => client.patch(kind, { namespace, name }, patch, options),
        delete: async (kind, name) => client.delete(kind, await scope.get(kind, name)),
        tryKubectl: (args, input) => tryKubectl(['-n', namespace, ...args], input),
        async kubectl(args, input) {
          const result = await scope.tryKubectl(args, input)
          expect(result.code, result.stderr).toBe(0)
          return result
        },
        edit: (kind, name, patch) =>
          scope.kubectl([
            'patch',
            `${kind.plural}.${groupOf(kind)}`,
            name,
            '--type',
            Array.isArray(patch) ? 'json' : 'merge',
            '-p',
            JSON.stringify(patch),
          ]),
        events: (reason) => scope.list(Event, { fieldSelector: `reason=${reason}` }),
        /** Waits until the object exists and matches. */
        until: (kind, name, expected = {}) =>
          eventually(async () => {
            const object = await scope.get(kind, name)
            expect(object, `${kind.kind} ${name}`).toBeDefined()
            expect(object).toMatchObject(expected)
            return object
          }),
        untilGone: (kind, name) =>
          eventually(async () => expect(await scope.get(kind, name), `${kind.kind} ${name}`).toBeUndefined()),
        /** Waits until the operator has dealt with the latest spec, with this result. */
        settled: (kind, name, status = 'True') =>
          eventually(async () => {
            const resource = await scope.get(kind, name)
            expect(conditionOf(resource), conditionOf(resource)?.message).toMatchObject({
              status,
              observedGeneration: resource.metadata.generation,
            })
            return resource
          }),
      }
      return scope
    },
  }
  return cluster
}
