import { expect, it } from 'vitest'
import { serve } from '../../../test/support/grafana.ts'
import { crashLogs, lastErrors } from './logs.ts'

const POD = {
  metadata: { namespace: 'shop', name: 'web-0', uid: 'u' },
  status: {
    containerStatuses: [
      { name: 'proxy', restartCount: 0, state: { running: {} } },
      { name: 'app', restartCount: 3, state: { waiting: {} }, lastState: { terminated: { message: 'no config' } } },
    ],
  },
}

it.each([
  ['the errors above a stack trace', 'starting\npanic: no port\n\tat fail.go:3\nexit\n', ['panic: no port']],
  ['the last lines, where none is an error', 'a\nb\r\n\nc\nd\n', ['b', 'c', 'd']],
  [
    'the cause that an error announces',
    "Error: bad config:\n\n'level' unknown\nbye",
    ['Error: bad config:', "'level' unknown"],
  ],
  ['nothing for an empty log', '', []],
])('gives %s', (_, log, lines) => {
  expect(lastErrors(log)).toEqual(lines)
})

async function logsFrom(status, requests = []) {
  const server = await serve((request, response) => {
    requests.push(request.url)
    response.writeHead(status).end('Error: port in use\n')
  })
  return crashLogs({ connection: { server, credentials: async () => ({ headers: {}, tls: {} }) } })
}

it("reads the crashing container's previous run, once for each crash", async () => {
  const requests = []
  const logs = await logsFrom(200, requests)
  expect([await logs(POD), await logs(POD)]).toEqual([['Error: port in use'], ['Error: port in use']])
  expect(requests).toEqual(['/api/v1/namespaces/shop/pods/web-0/log?container=app&previous=true&tailLines=50'])
})

it('gives the termination message to a user who may not read logs', async () => {
  expect(await (await logsFrom(403))(POD)).toEqual(['no config'])
})
