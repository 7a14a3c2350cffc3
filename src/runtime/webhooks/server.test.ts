import { Agent, request } from 'node:https'
import { text } from 'node:stream/consumers'
import getPort from 'get-port'
import { afterAll, beforeAll, expect, it, vi } from 'vitest'
import { createLogger } from '../log.ts'
import { renewCertificates } from './certificates.ts'
import { WebhookServer } from './server.ts'

const host = '127.0.0.1'
let server, port, ca

beforeAll(async () => {
  const certificates = await renewCertificates({ namespace: 'ops', name: 'webhook' }, {}, [host], new Date())
  port = await getPort({ host })
  ca = certificates['ca.crt']
  const routes = new Map([['/admit', { reviews: 'AdmissionReview', answer: () => ({ allowed: true }) }]])
  server = new WebhookServer(routes, { host, port }, createLogger('silent'))
  await server.serve({ cert: certificates['tls.crt'], key: certificates['tls.key'] })
})
afterAll(() => server.close())

function post(path, body) {
  return new Promise((resolve, reject) => {
    request({ host, port, ca, path, method: 'POST', agent: false }, async (response) =>
      resolve([response.statusCode, await text(response)]),
    )
      .on('error', reject)
      .end(body)
  })
}

it("answers with the review's version, kind and uid", async () => {
  const envelope = { apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview' }
  const [code, body] = await post('/admit?timeout=10s', JSON.stringify({ ...envelope, request: { uid: 'u1' } }))
  expect([code, JSON.parse(body)]).toEqual([200, { ...envelope, response: { uid: 'u1', allowed: true } }])
})

it('refuses what is not a review, and says why', async () => {
  expect(await post('/other', '{}')).toEqual([404, 'no webhook has this path'])
  expect(await post('/admit', '{')).toEqual([400, 'the request is not JSON'])
  expect(await post('/admit', 'null')).toEqual([400, expect.stringContaining('request.uid')])
  expect(await post('/admit', ' '.repeat(7 * 2 ** 20 + 1))).toEqual([
    413,
    'the request is larger than the limit of 7 MiB',
  ])
})

it('when it stops, ends a connection in use with an answer, not under a request', async () => {
  const agent = new Agent({ keepAlive: true })
  const review = () =>
    new Promise((resolve, reject) => {
      const sent = request({ host, port, ca, path: '/admit', method: 'POST', agent }, async (response) => {
        await text(response)
        resolve([response.statusCode, sent.reusedSocket, response.headers.connection])
      })
      sent.on('error', reject).end(JSON.stringify({ kind: 'AdmissionReview', request: { uid: 'u2' } }))
    })
  const clock = vi.spyOn(performance, 'now').mockReturnValue(performance.now())
  expect(await review()).toEqual([200, false, 'keep-alive'])
  const closed = server.close()
  expect(await review()).toEqual([200, true, 'close'])
  clock.mockRestore()
  await closed
  await expect(review()).rejects.toThrow('ECONNREFUSED')
})
