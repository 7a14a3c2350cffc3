import { execFileSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import { once } from 'node:events'
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { delimiter, join } from 'node:path'
import { ProcessGroup } from '../../src/sandbox/processes.ts'
import { provideTool } from '../../src/sandbox/programs.ts'
import { ROOT, temporaryDir } from './process.ts'

export const TEST_CHART = join(ROOT, 'test/support/dapr-chart')
export const LOGIN = { username: 'robot', password: 'p@ss: "word"' }

/** The real Helm, behind a script that notes each command line. */
export async function watchedHelm() {
  const processes = new ProcessGroup()
  const options = { env: process.env, processes, progress() {}, signal: new AbortController().signal }
  const { PATH } = await provideTool('helm', options).finally(() => processes.stop())
  const { path: dir, remove } = temporaryDir()
  const log = join(dir, 'log')
  writeFileSync(log, '')
  writeFileSync(join(dir, 'helm'), `#!/bin/sh\necho "$*" >> '${log}'\nPATH='${PATH}' exec helm "$@"\n`, { mode: 0o755 })
  return {
    dir,
    remove,
    env: { ...process.env, PATH: dir + delimiter + PATH },
    runs: () => readFileSync(log, 'utf8').split('\n').slice(0, -1),
  }
}

const digestOf = (content) => `sha256:${createHash('sha256').update(content).digest('hex')}`

/**
 * Serves the test chart on loopback, as a repository at `url` and as a registry at `oci`. Below `private` both want
 * `LOGIN`, and below `silent` neither answers.
 */
export async function chartServer(helm) {
  const archives = new Map()
  const files = new Map()
  const server = createServer((request, response) => {
    const { pathname } = new URL(request.url, 'http://127.0.0.1')
    charts.requests.push(pathname)
    if (pathname.includes('/silent/')) return
    const expected = `Basic ${Buffer.from(`${LOGIN.username}:${LOGIN.password}`).toString('base64')}`
    if (pathname.includes('/private/') && request.headers.authorization !== expected)
      return response.writeHead(401, { 'WWW-Authenticate': 'Basic realm="charts"' }).end()
    const { body, type = 'application/octet-stream' } = files.get(pathname.replace(/\/(private|public)\//, '/')) ?? {}
    if (!body) return response.writeHead(404).end()
    const headers = { 'Content-Type': type, 'Content-Length': body.length, 'Docker-Content-Digest': digestOf(body) }
    response.writeHead(200, headers).end(body)
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const host = `127.0.0.1:${server.address().port}`

  const put = (path, content, type) => {
    const body = Buffer.isBuffer(content) ? content : Buffer.from(JSON.stringify(content))
    files.set(path.replace('DIGEST', digestOf(body)), { body, type })
    return { mediaType: type, digest: digestOf(body), size: body.length }
  }
  const charts = {
    url: `http://${host}`,
    oci: `oci://${host}`,
    requests: [],
    /** Returns the path of the archive. */
    publish(version) {
      const dir = join(helm.dir, 'charts')
      mkdirSync(dir, { recursive: true })
      execFileSync('helm', ['package', TEST_CHART, '--version', version, '-d', dir], { env: helm.env })
      const path = join(dir, `dapr-${version}.tgz`)
      const about = { apiVersion: 'v2', name: 'dapr', version }
      archives.set(version, { ...about, urls: [`dapr-${version}.tgz`] })
      put(`/dapr-${version}.tgz`, readFileSync(path))
      put('/index.yaml', { apiVersion: 'v1', entries: { dapr: [...archives.values()] } })

      const blob = (content, type) => put('/v2/dapr/blobs/DIGEST', content, `application/vnd.cncf.helm.${type}`)
      const mediaType = 'application/vnd.oci.image.manifest.v1+json'
      const layers = [blob(readFileSync(path), 'chart.content.v1.tar+gzip')]
      for (const reference of [version, 'DIGEST']) {
        const manifest = { schemaVersion: 2, mediaType, config: blob(about, 'config.v1+json'), layers }
        put(`/v2/dapr/manifests/${reference}`, manifest, mediaType)
      }
      put('/v2/dapr/tags/list', { name: 'dapr', tags: [...archives.keys()] }, 'application/json')
      return path
    },
    close() {
      server.closeAllConnections()
      server.close()
    },
  }
  return charts
}
