import { once } from 'node:events'
import { createServer } from 'node:http'
import { expect, it, onTestFinished, vi } from 'vitest'
import { Transport } from './transport.ts'

it('stops a write that was still waiting for a connection when writing was forbidden', async () => {
  const held = []
  const server = createServer((_, response) => held.push(response))
  await once(server.listen(0, '127.0.0.1'), 'listening')
  let allowed = true
  const transport = new Transport(
    { server: `http://127.0.0.1:${server.address().port}`, credentials: async () => ({ headers: {}, tls: {} }) },
    {
      beforeWrite() {
        if (!allowed) throw new Error('no longer the leader')
      },
    },
  )
  onTestFinished(() => transport.close().then(() => server.close()))

  const writes = Promise.allSettled(Array.from({ length: 20 }, () => transport.json({ method: 'POST', path: '/' })))
  await vi.waitFor(() => expect(held).toHaveLength(16), { timeout: 30_000 })
  allowed = false
  for (const response of held) response.end('{}')

  const refused = (await writes).flatMap(({ reason }) => reason?.message ?? [])
  expect(refused).toEqual(Array(4).fill('no longer the leader'))
  expect(held).toHaveLength(16)
})
