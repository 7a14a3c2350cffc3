import { setMaxListeners } from 'node:events'
import { formatHealth } from '../inspect/status/format.ts'
import { assessor } from '../inspect/status/tree.ts'
import { snapshotView } from '../inspect/status/view.ts'
import { aborted, pause } from '../kube/backoff.ts'
import type { Client } from '../kube/client.ts'
import type { Connection } from '../kube/connection.ts'
import { kubeconfigConnection } from '../kube/kubeconfig.ts'
import { inNamespace, type Kind, type KubeObject } from '../kube/objects.ts'
import type { CustomKind, Resource } from '../runtime/api/kind.ts'
import { Clock } from '../runtime/clock.ts'
import { type Controller, controllerFor } from '../runtime/controller/controller.ts'
import { createLogger } from '../runtime/log.ts'
import { runControllers } from '../runtime/manager.ts'
import type { OperatorSetup } from '../sandbox/operator.ts'
import { type Sandbox, withSandbox } from '../sandbox/sandbox.ts'
import { controllersOf, type OperatorUnderTest } from './operators.ts'

/** What `startSandbox` takes. */
export interface TestSandboxOptions extends OperatorUnderTest {
  /** How long `until` and `ready` wait. Default 30,000. */
  timeoutMs?: number
  /** Of the operator's log, on standard error. Default `error`. */
  logLevel?: 'debug' | 'info' | 'warn' | 'error' | 'silent'
}

/** A running sandbox, as its admin sees it. A name is `NAME` in the namespace `default`, or `NAMESPACE/NAME`. */
export interface TestSandbox {
  /** The path of the admin's kubeconfig, for kubectl and other clients. */
  kubeconfig: string
  /** Applies an object on the server's side, and rejects if it is refused. */
  apply<T extends KubeObject>(object: T): Promise<T>
  get<T extends KubeObject>(kind: Kind<T>, name: string): Promise<T | undefined>
  delete(kind: Kind, name: string): Promise<void>
  /** Waits until `isSo` is true. It is given undefined while there is no such object. */
  until<T extends KubeObject>(
    kind: Kind<T>,
    name: string,
    isSo: (object: T | undefined) => unknown,
  ): Promise<T | undefined>
  /** Waits until the latest spec is ready, pods included. If time runs out, the error shows why it is not. */
  ready<T extends Resource>(kind: CustomKind<T>, name: string): Promise<T>
  /** Moves the operator's clock forward: `context.now`, `wakeAt`, and effects' repeats and retries. Kubernetes keeps its own. */
  advance(ms: number): void
  /** Stops the operator and the cluster, and removes their files. */
  stop(): Promise<void>
}

const POLL_MS = 50
const ABSENT = 'there is no such object'

/**
 * Starts a real control plane with simulated nodes. The operators run in this process, with their webhooks, and with no
 * more permissions than `manifests` would give them.
 *
 * @example
 * const sandbox = await startSandbox({ operators: [greeter] })
 * await sandbox.apply({ apiVersion: 'example.com/v1', kind: 'Greeting', metadata: { name: 'hi' }, spec: {} })
 * const { status } = await sandbox.ready(Greeting, 'hi')
 * await sandbox.stop()
 */
export async function startSandbox(options: TestSandboxOptions): Promise<TestSandbox> {
  const controllers = controllersOf(options)
  const [stop, clock] = [new AbortController(), new Clock()]
  const log = createLogger(options.logLevel ?? 'error')
  let running: Promise<void> | undefined
  const operator: Hosted = {
    clock,
    run(connection, { webhooks, probes }) {
      running = runControllers(controllers, { connection, log, webhooks, probes, clock, signal: stop.signal })
      return running
    },
    async stop() {
      stop.abort()
      await running?.catch(() => {})
    },
  }
  return (await hostOperator(controllers, operator, options)).sandbox
}

/** An operator in this process. */
export interface Hosted {
  clock?: Clock
  /** Resolves once it has stopped. */
  run(connection: Connection, setup: OperatorSetup): Promise<void>
  stop(): Promise<void>
}

export function hostOperator(
  controllers: Controller[],
  operator: Hosted,
  options: TestSandboxOptions,
): Promise<{ sandbox: TestSandbox; admin: Client }> {
  const stopCluster = new AbortController()
  setMaxListeners(0, stopCluster.signal)
  let running: Promise<void> | undefined

  async function launchOperator(setup: OperatorSetup): Promise<void> {
    running = operator.run(await kubeconfigConnection([setup.kubeconfig]), setup)
    running.catch((error: unknown) => stopCluster.abort(error))
  }

  return new Promise((resolve, reject) => {
    const stop = async (): Promise<void> => {
      await operator.stop()
      stopCluster.abort()
      await cluster
      await running
    }
    const advance = (ms: number): void => operator.clock?.advance(ms)
    const start = { controllers, launchOperator, progress() {}, signal: stopCluster.signal }
    const cluster = withSandbox(start, async (sandbox) => {
      await sandbox.publishKubeconfig()
      resolve({ sandbox: { ...accessTo(sandbox, controllers, options), advance, stop }, admin: sandbox.admin })
      await aborted(stopCluster.signal)
    }).catch((error: unknown) => {
      void operator.stop()
      reject(error)
    })
  })
}

function accessTo(
  { admin, dir }: Sandbox,
  controllers: Controller[],
  { timeoutMs = 30_000 }: TestSandboxOptions,
): Omit<TestSandbox, 'advance' | 'stop'> {
  const get: TestSandbox['get'] = (kind, key) => {
    const [name = '', namespace = 'default'] = key.split('/').reverse()
    return admin.get(kind, { name, namespace })
  }

  /** @param lacking what the object still lacks, if anything */
  async function wait<T extends KubeObject>(
    kind: Kind<T>,
    name: string,
    lacking: (object: T | undefined) => Promise<string | undefined>,
  ): Promise<T | undefined> {
    const deadline = AbortSignal.timeout(timeoutMs)
    for (;;) {
      const object = await get(kind, name)
      const lack = await lacking(object)
      if (lack === undefined) return object
      if (deadline.aborted) throw new Error(`gave up on ${kind.kind} ${name} after ${timeoutMs} ms:\n${lack}`)
      await pause(POLL_MS, deadline)
    }
  }

  return {
    kubeconfig: dir.kubeconfig,
    get,
    async apply(object) {
      const kind = (await admin.discover(object)) as Kind<typeof object> | undefined
      if (!kind) throw new Error(`the sandbox does not serve ${object.kind} (${object.apiVersion})`)
      // Under another name than the operator's, so that an edit of a child is known as somebody else's.
      const options = { fieldManager: 'test', strict: true }
      return admin.apply(kind, kind.namespaced ? inNamespace(object, 'default') : object, options)
    },
    async delete(kind, name) {
      const object = await get(kind, name)
      if (object) await admin.delete(kind, object)
    },
    until: (kind, name, isSo) =>
      wait(kind, name, async (object) => ((await isSo(object)) ? undefined : (JSON.stringify(object) ?? ABSENT))),
    async ready<T extends Resource>(kind: CustomKind<T>, name: string) {
      const resource = await wait(kind, name, async (object) => {
        const controller = object && controllerFor(object, controllers)
        if (!object || !controller) return object ? 'none of the operators has a controller for it' : ABSENT
        const health = await assessor({ view: snapshotView(admin), controllers })(object, controller)
        return health.state === 'ready' ? undefined : formatHealth(health)
      })
      return resource as T
    },
  }
}
