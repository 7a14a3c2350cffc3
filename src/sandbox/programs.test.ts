import { execFileSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import { once } from 'node:events'
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { basename, join } from 'node:path'
import { afterEach, beforeEach, expect, it } from 'vitest'
import { temporaryDir } from '../../test/support/process.ts'
import { ProcessGroup } from './processes.ts'
import { findPrograms, provideTool } from './programs.ts'
import { downloadHelm, downloadReleases } from './releases.ts'

let dir, processes, server, options, requests, tampered

/** Stands in for the makers' download sites. Each program holds its own name. */
function release(path) {
  const name = basename(path)
  const sha256 = (content) => createHash('sha256').update(content).digest('hex')
  if (name.startsWith('helm-')) return helmRelease(name, sha256)
  if (name.endsWith('.sha256')) return sha256(name.replace('.sha256', ''))
  if (name !== 'SHA256SUMS' && !name.endsWith('.tar.gz')) return name === tampered ? 'something else' : name
  const folder = `etcd-${path.split('/').at(-2)}-linux-${process.arch === 'x64' ? 'amd64' : process.arch}`
  if (name === 'SHA256SUMS') {
    mkdirSync(join(dir.path, folder))
    writeFileSync(join(dir.path, folder, 'etcd'), 'etcd', { mode: 0o755 })
    execFileSync('tar', ['-czf', 'etcd.tgz', folder], { cwd: dir.path })
  }
  const archive = readFileSync(join(dir.path, 'etcd.tgz'))
  return name === 'SHA256SUMS'
    ? `${sha256('other')}  etcd-windows.zip\n${sha256(archive)}  ${folder}.tar.gz\n`
    : archive
}

function helmRelease(name, sha256) {
  const [folder] = /linux-[^.]+/.exec(name)
  if (!name.endsWith('.sha256sum')) return readFileSync(join(dir.path, 'helm.tgz'))
  mkdirSync(join(dir.path, folder))
  writeFileSync(join(dir.path, folder, 'helm'), '#!/bin/sh\necho helm', { mode: 0o755 })
  execFileSync('tar', ['-czf', 'helm.tgz', folder], { cwd: dir.path })
  return `${sha256(readFileSync(join(dir.path, 'helm.tgz')))}  ${name.replace('.sha256sum', '')}\n`
}

beforeEach(async () => {
  dir = temporaryDir()
  processes = new ProcessGroup()
  requests = 0
  tampered = undefined
  server = createServer((request, response) => {
    requests++
    response.end(release(request.url))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const origin = `http://127.0.0.1:${server.address().port}`
  mkdirSync(join(dir.path, 'path'))
  options = {
    env: { PATH: join(dir.path, 'path'), XDG_CACHE_HOME: dir.path },
    processes,
    progress: () => {},
    signal: new AbortController().signal,
    download: (target, rest) => downloadReleases(target, { ...rest, origins: { kubernetes: origin, etcd: origin } }),
  }
})

afterEach(async () => {
  await processes.stop()
  server.close()
  dir.remove()
})

const putOnPath = (name, script = '') =>
  writeFileSync(join(dir.path, 'path', name), `#!/bin/sh\n${script}`, { mode: 0o755 })

it('downloads what PATH lacks, once', async () => {
  putOnPath('kubectl')
  const programs = await findPrograms(options)
  expect(programs.kubectl).toBe(join(dir.path, 'path', 'kubectl'))
  for (const name of ['etcd', 'kube-apiserver', 'kube-scheduler'])
    expect(readFileSync(programs[name], 'utf8')).toBe(name)
  requests = 0
  expect(await findPrograms(options)).toEqual(programs)
  expect(requests).toBe(0)
})

it('adds Helm to a cache that has the rest, and puts it on PATH', async () => {
  const programs = await findPrograms(options)
  const origins = { helm: `http://127.0.0.1:${server.address().port}` }
  const env = await provideTool('helm', {
    ...options,
    download: (target, rest) => downloadHelm(target, { ...rest, origins }),
  })
  expect(execFileSync('helm', { env, encoding: 'utf8' })).toBe('helm\n')
  expect(await findPrograms(options)).toEqual(programs)
})

it('keeps nothing of a download that fails its checksum', async () => {
  tampered = 'kube-scheduler'
  await expect(findPrograms(options)).rejects.toThrow('kube-scheduler does not match its published checksum')
  expect(readdirSync(join(dir.path, 'keelson'))).toEqual([])
})

it('prefers a conda client, and says how to get the programs when that fails', async () => {
  putOnPath('mamba', 'exit 3')
  await expect(findPrograms(options)).rejects.toThrow(
    /cannot find or install etcd, kube-apiserver.*mamba exited with code 3\nInstall micromamba.*on PATH/,
  )
  expect(requests).toBe(0)
})
