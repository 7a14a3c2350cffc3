import { once } from 'node:events'
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { connect as connectSocket } from 'node:net'
import { delimiter, join } from 'node:path'
import { afterAll, afterEach, beforeAll, expect, it, onTestFinished } from 'vitest'
import { Client } from '../src/kube/client.ts'
import { connect } from '../src/kube/connect.ts'
import { podConnection } from '../src/kube/connection.ts'
import { ServiceAccount } from '../src/kube/kinds.ts'
import { parseYaml, toYaml } from '../src/kube/yaml.ts'
import { connectCluster, eventually } from './support/cluster.ts'
import { launchKeelson, temporaryDir } from './support/process.ts'

const dir = temporaryDir()
const clients = []
let ns, admin, token, account

beforeAll(async () => {
  const cluster = await connectCluster()
  ns = await cluster.namespace()
  admin = parseYaml(readFileSync(cluster.kubeconfig, 'utf8'))
  await ns.create(ServiceAccount, { metadata: { name: 'visitor' } })
  token = (await ns.kubectl(['create', 'token', 'visitor'])).stdout.trim()
  account = `system:serviceaccount:${ns.name}:visitor`
})
afterEach(() => Promise.all(clients.splice(0).map((client) => client.close())))
afterAll(dir.remove)

function file(name, content, mode) {
  writeFileSync(join(dir.path, name), content, { mode })
  return join(dir.path, name)
}

function kubeconfig(user, cluster = {}, name = 'config') {
  const clusters = [{ ...admin.clusters[0], cluster: { ...admin.clusters[0].cluster, ...cluster } }]
  return file(name, toYaml({ ...admin, clusters, users: [{ ...admin.users[0], user }] }))
}

async function clientFor(connection) {
  clients.push(new Client(await connection))
  return clients.at(-1)
}

async function whoAmI(client) {
  const body = { apiVersion: 'authentication.k8s.io/v1', kind: 'SelfSubjectReview' }
  const review = await client.transport.json({
    method: 'POST',
    path: '/apis/authentication.k8s.io/v1/selfsubjectreviews',
    body,
  })
  return review.status.userInfo.username
}

it('reads a client certificate from files beside the kubeconfig', async () => {
  file('me.crt', atob(admin.users[0].user['client-certificate-data']))
  file('me.key', atob(admin.users[0].user['client-key-data']))
  const path = kubeconfig({ 'client-certificate': 'me.crt', 'client-key': 'me.key' })
  expect(await whoAmI(await clientFor(connect({ kubeconfig: path }, {})))).toBe('admin')
})

it('reads a rotated token file again after a 401', async () => {
  file('token', 'expired')
  const client = await clientFor(connect({ kubeconfig: kubeconfig({ tokenFile: 'token' }) }, {}))
  await expect(whoAmI(client)).rejects.toMatchObject({ code: 401 })
  file('token', `${token}\n`)
  expect(await whoAmI(client)).toBe(account)
})

it('runs an exec plugin once for concurrent requests, and again when its token is refused', async () => {
  const runs = file('runs', '')
  const script = `#!${process.execPath}
    const fs = require('fs')
    fs.appendFileSync(${JSON.stringify(runs)}, 'x')
    const token = fs.readFileSync(${JSON.stringify(runs)}, 'utf8') === 'x' ? 'revoked' : process.env.TOKEN
    const status = { token, expirationTimestamp: '2999-01-01T00:00:00Z' }
    console.log(JSON.stringify({ ...JSON.parse(process.env.KUBERNETES_EXEC_INFO), status }))`
  file('plugin.cjs', script, 0o755)
  const exec = {
    apiVersion: 'client.authentication.k8s.io/v1',
    command: './plugin.cjs',
    env: [{ name: 'TOKEN', value: token }],
  }
  const client = await clientFor(connect({ kubeconfig: kubeconfig({ exec }) }, {}))
  expect(await Promise.all(Array.from({ length: 10 }, () => whoAmI(client)))).toEqual(Array(10).fill(account))
  expect(readFileSync(runs, 'utf8')).toBe('xx')
})

it("shows an exec plugin's prompt while it waits for the user (R13)", async () => {
  const signedIn = join(dir.path, 'signed-in')
  const script = `#!${process.execPath}
    console.error('Enter the code PEAR-42')
    const status = { token: ${JSON.stringify(token)} }
    const timer = setInterval(() => {
      if (!require('fs').existsSync(${JSON.stringify(signedIn)})) return
      console.log(JSON.stringify({ status }))
      clearInterval(timer)
    }, 20)`
  file('prompt.cjs', script, 0o755)
  const exec = { apiVersion: 'client.authentication.k8s.io/v1', command: './prompt.cjs' }
  const running = launchKeelson(['status', '--kubeconfig', kubeconfig({ exec })])
  onTestFinished(() => running.child.kill())
  await eventually(() => expect(running.stderr).toBe('Enter the code PEAR-42\n'))
  file('signed-in', '')
  expect((await running.ended).stderr).not.toContain('credential plugin')
})

it('names an exec plugin that cannot be run', async () => {
  const exec = { apiVersion: 'client.authentication.k8s.io/v1', command: './absent' }
  await expect(whoAmI(await clientFor(connect({ kubeconfig: kubeconfig({ exec }) }, {})))).rejects.toThrow(
    'credential plugin ./absent failed',
  )
})

it('goes through the proxy of the kubeconfig, and reuses the tunnel', async () => {
  const server = new URL(admin.clusters[0].cluster.server)
  const tunnels = []
  const proxy = createServer().on('connect', (request, socket) => {
    tunnels.push(request.url)
    const upstream = connectSocket(server.port, server.hostname, () => socket.write('HTTP/1.1 200 OK\r\n\r\n'))
    socket
      .on('error', () => {})
      .pipe(upstream)
      .on('error', () => {})
      .pipe(socket)
  })
  await once(proxy.listen(0, '127.0.0.1'), 'listening')
  const path = kubeconfig(admin.users[0].user, { 'proxy-url': `http://127.0.0.1:${proxy.address().port}` })
  const client = await clientFor(connect({ kubeconfig: path }, {}))
  expect([await whoAmI(client), await whoAmI(client)]).toEqual(['admin', 'admin'])
  expect(tunnels).toEqual([server.host])
  proxy.close()
})

it('merges the files of KUBECONFIG with the first one winning, and skips one that is absent', async () => {
  const files = [
    join(dir.path, 'absent'),
    kubeconfig({ token }, {}, 'first'),
    kubeconfig(admin.users[0].user, {}, 'second'),
  ]
  expect(await whoAmI(await clientFor(connect({}, { KUBECONFIG: files.join(delimiter) })))).toBe(account)
})

it("uses a pod's ServiceAccount", async () => {
  const { hostname, port } = new URL(admin.clusters[0].cluster.server)
  mkdirSync(join(dir.path, 'pod'))
  file('pod/token', token)
  file('pod/namespace', ns.name)
  file('pod/ca.crt', atob(admin.clusters[0].cluster['certificate-authority-data']))
  const connection = await podConnection(
    { KUBERNETES_SERVICE_HOST: hostname, KUBERNETES_SERVICE_PORT: port },
    join(dir.path, 'pod'),
  )
  expect([connection.namespace, await whoAmI(await clientFor(connection))]).toEqual([ns.name, account])
})

it("never takes a pod's own cluster for a named context", async () => {
  const inPod = { KUBERNETES_SERVICE_HOST: '127.0.0.1', KUBERNETES_SERVICE_PORT: '1' }
  await expect(connect({ context: 'no-such-context' }, inPod)).rejects.toThrow(/no kubeconfig at|has no context named/)
})

it('does not trust a server that its CA has not signed', async () => {
  const path = kubeconfig({ token }, { 'certificate-authority-data': undefined })
  await expect(whoAmI(await clientFor(connect({ kubeconfig: path }, {})))).rejects.toThrow('certificate')
})

it('says what a kubeconfig lacks', async () => {
  await expect(connect({ kubeconfig: join(dir.path, 'absent') }, {})).rejects.toThrow('no kubeconfig at')
  await expect(connect({ kubeconfig: kubeconfig({}), context: 'other' }, {})).rejects.toThrow(
    'has no context named "other"',
  )
  await expect(connect({ kubeconfig: file('empty', '') }, {})).rejects.toThrow('has no current-context')
})
