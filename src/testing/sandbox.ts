import { setMaxListeners } from 'node:events'
import { formatHealth } from '../inspect/status/format.ts'
import { assessor } from '../inspect/status/tree.ts'
import { snapshotView } from '../inspect/status/view.ts'
import { aborted, pause } from '../kube/backoff.ts'
import { kubeconfigConnection } from '../kube/kubeconfig.ts'
import { inNamespace, type Kind, type KubeObject } from '../kube/objects.ts'
import type { CustomKind, Resource } from '../runtime/api/kind.ts'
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
export function startSandbox(options: TestSandboxOptions): Promise<TestSandbox> {
  const controllers = controllersOf(options)
  const [stopOperator, stopCluster] = [new AbortController(), new AbortController()]
  setMaxListeners(0, stopCluster.signal)
  let operator: Promise<void> | undefined

  async function launchOperator({ kubeconfig, webhooks, probes }: OperatorSetup): Promise<void> {
    const connection = await kubeconfigConnection([kubeconfig])
    const log = createLogger(options.logLevel ?? 'error')
    operator = runControllers(controllers, { connection, log, webhooks, probes, signal: stopOperator.signal })
    operator.catch((error: unknown) => stopCluster.abort(error))
  }

  return new Promise((resolve, reject) => {
    const stop = async (): Promise<void> => {
      stopOperator.abort()
      await operator?.catch(() => {})
      stopCluster.abort()
      await cluster
      await operator
    }
    const start = { controllers, launchOperator, progress() {}, signal: stopCluster.signal }
    const cluster = withSandbox(start, async (sandbox) => {
      await sandbox.publishKubeconfig()
      resolve({ ...accessTo(sandbox, controllers, options), stop })
      await aborted(stopCluster.signal)
    }).catch((error: unknown) => {
      stopOperator.abort()
      reject(error)
    })
  })
}

function accessTo(
  { admin, dir }: Sandbox,
  controllers: Controller[],
  { timeoutMs = 30_000 }: TestSandboxOptions,
): Omit<TestSandbox, 'stop'> {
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
