// Something outside Kubernetes, which is made by an effect and removed by a finalizer.
import { defineController, defineKind, object, READY_COLUMNS, z } from 'keelson'

export const DatabaseUser = defineKind({
  apiVersion: 'example.com/v1',
  kind: 'DatabaseUser',
  plural: 'databaseusers',
  description: 'A user in the shared database.',
  spec: object({
    access: z.discriminatedUnion('type', [
      object({ type: z.literal('ReadOnly') }),
      object({ type: z.literal('Owner'), schema: z.string() }),
    ]),
  }),
  status: {},
  columns: READY_COLUMNS,
})

/** @param database the address of an API that takes PUT and DELETE on /users/NAME */
export function databaseUsers(database: string) {
  const lane = { name: 'database', width: 4 }

  async function send(method: string, user: string, signal: AbortSignal, body?: object): Promise<void> {
    const { ok, status } = await fetch(`${database}/users/${user}`, { method, signal, body: JSON.stringify(body) })
    // An effect that throws is retried. Until it succeeds, the resource is not ready, or its deletion waits.
    if (!ok && !(method === 'DELETE' && status === 404)) throw new Error(`the database answered ${status}`)
  }

  return defineController({
    for: DatabaseUser,

    sync({ metadata, spec }, { effect, self }) {
      effect({
        id: 'user',
        lane,
        input: spec,
        once: true,
        async run({ signal }) {
          await send('PUT', `${metadata.namespace}.${metadata.name}`, signal, spec.access)
          self.note('Granted', `the user has ${spec.access.type} access`)
        },
      })
    },

    finalize({ metadata }, { effect }) {
      const user = `${metadata.namespace}.${metadata.name}`
      effect({ id: 'user', lane, input: 'gone', run: ({ signal }) => send('DELETE', user, signal) })
    },
  })
}
