import { randomUUID } from 'node:crypto'
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { afterEach, beforeAll, beforeEach, describe, expect, inject, it } from 'vitest'
import { Node, PersistentVolume, PersistentVolumeClaim, Pod, ServiceAccount } from '../src/kube/kinds.ts'
import { connectCluster, eventually } from './support/cluster.ts'
import { collector } from './support/collectors.ts'
import { keelson, launch, launchKeelson, temporaryDir } from './support/process.ts'
import { startSandbox } from './support/sandbox.ts'

/** Most of a sandbox's start goes into its CRDs. */
const ONE_OPERATOR = ['--', '--operators=opentelemetry']

describe('simulated nodes', () => {
  let ns
  beforeAll(async () => {
    ns = await (await connectCluster()).namespace()
    await ns.until(ServiceAccount, 'default')
  })

  it('are three, in three zones', async () => {
    const labels = (await ns.list(Node)).map(({ metadata }) => metadata.labels)
    expect(labels).toMatchObject(
      [...'abc'].map((zone) => ({
        'topology.kubernetes.io/zone': `zone-${zone}`,
        'kubernetes.io/os': 'linux',
        'ingress-ready': 'true',
      })),
    )
  })

  it('report a pod ready, follow its state annotation, and finish its deletion', async () => {
    const container = (name, more) => ({ name, image: 'app', ...more })
    const spec = {
      initContainers: [container('setup'), container('proxy', { restartPolicy: 'Always' })],
      containers: [container('z'), container('a')],
    }
    await ns.create(Pod, { metadata: { name: 'app' }, spec })
    await ns.until(Pod, 'app', {
      status: {
        initContainerStatuses: [{ state: { terminated: { reason: 'Completed' } } }, { started: true }],
        containerStatuses: [{ name: 'a', ready: true, started: true }, { name: 'z' }],
      },
    })
    for (const [state, phase, containerState] of [
      ['CrashLoopBackOff', 'Running', { waiting: { reason: 'CrashLoopBackOff' } }],
      ['Running', 'Running', { running: {} }],
      ['Pending', 'Pending', { waiting: {} }],
      ['Failed', 'Failed', { terminated: { exitCode: 1 } }],
    ]) {
      await ns.patch(Pod, 'app', { metadata: { annotations: { 'sandbox.keelson.dev/state': state } } })
      await ns.until(Pod, 'app', {
        status: { phase, containerStatuses: [{ ready: false, state: containerState }, {}] },
      })
    }
    await ns.delete(Pod, 'app')
    await ns.untilGone(Pod, 'app')
  })

  it('bind a claim of any class, and free its volume', async () => {
    await ns.create(PersistentVolumeClaim, {
      metadata: { name: 'data' },
      spec: { storageClassName: 'gold', accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Ti' } } },
    })
    const { spec } = await ns.until(PersistentVolumeClaim, 'data', { status: { phase: 'Bound' } })
    await ns.delete(PersistentVolumeClaim, 'data')
    await ns.untilGone(PersistentVolume, spec.volumeName)
  })
})

// Each of these runs beside the shared sandbox, which also shows that several can run at once.
describe('keelson sandbox', () => {
  let dir
  beforeEach(() => {
    dir = temporaryDir()
  })
  afterEach(() => dir.remove())

  /** Every program of a sandbox has its folder on the command line. */
  async function processesIn(path) {
    const { stdout } = await launch('ps', ['-A', '-ww', '-o', 'args=']).ended
    return stdout.split('\n').filter((line) => line.includes(path))
  }

  it("applies the examples, shows them ready and exits, without touching the user's kubeconfig", async () => {
    const theirs = join(dir.path, 'theirs')
    writeFileSync(theirs, 'not even YAML: [')
    const { code, stdout, stderr } = await keelson(
      ['sandbox', '-f', 'examples', '--exit-when-ready', '--dir', dir.path],
      { env: { ...process.env, KUBECONFIG: theirs } },
    )
    expect(code, stderr).toBe(0)
    expect(stdout).toContain('✓ TelemetryStack default/shop: ready')
    expect(stdout).toContain('✓ AlertingRule default/checkout-errors: ready')
    expect(stderr).toContain('no container runs')
    expect([readFileSync(theirs, 'utf8'), await processesIn(dir.path)]).toEqual(['not even YAML: [', []])
  })

  it('exits with 1, and names the cause, when a resource does not turn ready', async () => {
    const input = JSON.stringify(collector({ podAnnotations: { 'sandbox.keelson.dev/state': 'CrashLoopBackOff' } }))
    const { code, stdout } = await keelson(['sandbox', '-f', '-', '--exit-when-ready', ...ONE_OPERATOR], { input })
    expect([code, stdout]).toEqual([1, expect.stringContaining('container otc-container is in a crash loop')])
  })

  it.each(['SIGINT', 'SIGKILL'])('leaves no process behind after %s', async (signal) => {
    const sandbox = await startSandbox([...(signal === 'SIGINT' ? [] : ['--no-operator']), ...ONE_OPERATOR])
    expect(await processesIn(sandbox.dir)).toHaveLength(signal === 'SIGINT' ? 6 : 5)
    await eventually(() => expect(sandbox.running.stderr).toContain(`export KUBECONFIG=${sandbox.dir}/kubeconfig`))
    sandbox.running.child.kill(signal)
    expect((await sandbox.running.ended).code).toBe(signal === 'SIGINT' ? 0 : null)
    await eventually(async () => expect(await processesIn(sandbox.dir)).toEqual([]))
    await sandbox.stop()
  })

  it('leaves no process behind when it is interrupted while starting', async () => {
    const running = launchKeelson(['sandbox', '--dir', dir.path])
    await eventually(async () => expect((await processesIn(dir.path)).join()).toContain('kube-apiserver'))
    running.child.kill('SIGINT')
    expect((await running.ended).stderr).toContain('interrupted')
    expect([await processesIn(dir.path), existsSync(join(dir.path, 'kubeconfig'))]).toEqual([[], false])
  })

  it("leaves no process behind after a failed start, and shows the end of the program's log", async () => {
    const [bin, words] = [join(dir.path, 'bin'), randomUUID()]
    mkdirSync(bin)
    writeFileSync(join(bin, 'kube-apiserver'), `#!/bin/sh\necho ${words}\nexit 7\n`, { mode: 0o755 })
    const { code, stderr } = await keelson(['sandbox', '--dir', dir.path], {
      env: { ...process.env, PATH: bin + delimiter + process.env.PATH },
    })
    expect([code, stderr]).toEqual([
      2,
      expect.stringMatching(new RegExp(`kube-apiserver exited with code 7.*\\n${words}`)),
    ])
    expect(await processesIn(dir.path)).toEqual([])
  })

  it("refuses a folder that is in use, or that contains somebody's kubeconfig", async () => {
    expect(await keelson(['sandbox', '--dir', inject('sandboxDir')])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('is in use by the sandbox'),
    })
    writeFileSync(join(dir.path, 'kubeconfig'), 'mine')
    expect(await keelson(['sandbox', '--dir', dir.path])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('was not made by a sandbox'),
    })
    expect(readFileSync(join(dir.path, 'kubeconfig'), 'utf8')).toBe('mine')
  })
})
