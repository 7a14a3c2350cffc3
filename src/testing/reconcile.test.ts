import { expect, it } from 'vitest'
import { DatabaseUser, databaseUsers } from '../../examples/operators/database-user.ts'
import { PeriodicJob, periodicJobs } from '../../examples/operators/periodic-job.ts'
import { ConfigMap, make } from '../kube/kinds.ts'
import { defineController, defineKind, defineOperator, object, olderSpec, z } from '../runtime/index.ts'
import { checkController, reconcileOffline } from './index.ts'

const running = (...controllers) => ({
  operators: [defineOperator({ name: 'test', settings: z.object({}), controllers: () => controllers })],
})
const spec = object({ to: z.string() })
const definition = { apiVersion: 'example.com/v2', kind: 'Greeting', plural: 'greetings', description: '', spec }
const Greeting = defineKind({ ...definition, status: { text: z.string().optional() } })
const greeting = make(Greeting, { name: 'hi' }, { spec: { to: 'You' } })

it('runs effects until the hook asks for no more, and gives the status', async () => {
  const lane = { name: 'chat', width: 1 }
  const controller = defineController({
    for: Greeting,
    sync({ spec }, { effect, self }) {
      const room = effect({ id: 'room', lane, input: spec.to, run: async () => 7 })
      if (room.state !== 'done') return undefined
      effect({ id: 'say', lane, input: room.value, run: async () => self.note('Said', 'hello') })
      return room.value
    },
    status: (_, { synced }) => ({ text: `room ${synced}` }),
  })
  expect(await reconcileOffline(greeting, running(controller))).toMatchObject({
    state: 'current',
    effects: [
      { id: 'room', input: 'You' },
      { id: 'say', input: 7 },
    ],
    events: [{ type: 'Normal', reason: 'Said' }],
    status: { text: 'room 7', conditions: [{ type: 'Ready', status: 'True' }] },
  })
})

it('shows whether a deletion would finish', async () => {
  const metadata = { name: 'till', deletionTimestamp: '2026-01-01T00:00:00Z' }
  const user = make(DatabaseUser, metadata, { spec: { access: { type: 'ReadOnly' } } })
  const ending = (outcome) =>
    reconcileOffline(user, { ...running(databaseUsers('unused')), effects: { user: outcome } })
  expect(await ending(undefined)).toMatchObject({ state: 'current', effects: [{ input: 'gone' }] })
  expect(await ending(new Error('down'))).toMatchObject({ state: 'progressing', problems: [{ message: 'down' }] })
})

it('takes the time from the test, and says when the hook wants to be back', async () => {
  const job = make(PeriodicJob, { name: 'tick' }, { spec: { image: 'app', every: '1h' } })
  const { children, wakeAt } = await reconcileOffline(job, { ...running(periodicJobs), now: new Date(5_400_000) })
  expect([children[0].metadata.name, wakeAt]).toEqual(['tick-3600', new Date(7_200_000)])
})

it.each([
  ['the year', () => new Date().getFullYear()],
  ['the day', () => Math.floor(Date.now() / 86_400_000)],
  ['chance', () => Math.random()],
])('finds a render that goes by %s', async (_, text) => {
  const render = () => [make(ConfigMap, { name: 'hi' }, { data: { text: String(text()) } })]
  await expect(
    checkController([greeting], running(defineController({ for: Greeting, owns: [ConfigMap], render }))),
  ).rejects.toThrow('render of Greeting hi is not pure: two calls differ in /ConfigMap hi/data/text')
})

it('finds a conversion that loses something', async () => {
  const older = olderSpec('v1', object({ name: z.string() }), spec, {
    toCurrent: ({ name }) => ({ to: name }),
    fromCurrent: ({ to }) => ({ name: to.toLowerCase() }),
  })
  const kind = defineKind({ ...definition, status: {}, olderVersions: [older] })
  await expect(checkController([greeting], running(defineController({ for: kind })))).rejects.toThrow(
    'Greeting hi does not come back from example.com/v1 as it was: /spec/to',
  )
})
