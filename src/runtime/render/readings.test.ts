import { expect, it } from 'vitest'
import { assertAsRead } from './readings.ts'

const version = (resourceVersion, metadata, rest) => ({
  kind: 'Deployment',
  metadata: { name: 'app', uid: 'u', generation: 1, resourceVersion, ...metadata },
  spec: { replicas: 1 },
  ...rest,
})
const READ = version('1')

it.each([
  ['its status', version('2', {}, { status: { replicas: 1 } })],
  ['an annotation, which raises its generation', version('2', { generation: 2, annotations: { a: 'b' } })],
])('lets a child be written after a change of %s', (_, live) => {
  expect(() => assertAsRead([READ], live)).not.toThrow()
})

it.each([
  ['has another spec', [READ], version('2', { generation: 2 }, { spec: { replicas: 2 } })],
  ['has been made anew', [READ], version('2', { uid: 'other' })],
  ['was missing at one of two reads', [undefined, READ], READ],
])('refuses a child that %s', (_, readings, live) => {
  expect(() => assertAsRead(readings, live)).toThrow('has changed since it was read')
})
