import { expect } from 'vitest'
import { Event } from '../../src/kube/kinds.ts'
import { groupOf } from '../../src/kube/objects.ts'

export function conditionOf(resource, type = 'Ready') {
  return resource?.status?.conditions?.find((condition) => condition.type === type)
}

/** The usual calls, bound to a namespace. Hand edits go through kubectl, under its field managers. */
export function namespaceScope(namespace, { client, tryKubectl, eventually }) {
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
    suspended: (kind, name) =>
      eventually(async () => expect(conditionOf(await scope.get(kind, name), 'Suspended')?.status).toBe('True')),
    /** Waits for this cause, since another may come first while the operator has yet to hear of something. */
    notReady: (kind, name, cause = '') =>
      eventually(async () => expect(conditionOf(await scope.settled(kind, name, 'False')).message).toMatch(cause)),
  }
  return scope
}
