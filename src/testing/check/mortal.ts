/** An operator in this process that can be killed after each of its writes. */
import type { Connection } from '../../kube/connection.ts'
import type { ApiRequest } from '../../kube/exchange.ts'
import { digestOf } from '../../kube/json.ts'
import type { KubeObject } from '../../kube/objects.ts'
import type { Controller } from '../../runtime/controller/controller.ts'
import { createLogger } from '../../runtime/log.ts'
import { runControllers } from '../../runtime/manager.ts'
import { Traces } from '../../runtime/trace/traces.ts'
import type { OperatorSetup } from '../../sandbox/operator.ts'

export class MortalOperator {
  /** Those of the present life. */
  traces = new Traces()
  /** `paused` sends no write, so that a user's own can meet the webhooks in peace. */
  mode: 'paused' | 'undisturbed' | 'killed' = 'paused'
  /** The bodies of the applies that were sent, by path. */
  readonly applied = new Map<string, KubeObject>()
  readonly #controllers: () => Controller[]
  readonly #seen = new Set<string>()
  #life = new AbortController()
  #isStopped = false
  #running?: Promise<void>

  /** @param controllers is called for each life, so that none remembers another */
  constructor(controllers: () => Controller[]) {
    this.#controllers = controllers
  }

  /** Resolves once it is stopped. */
  run(connection: Connection, { webhooks, probes }: OperatorSetup): Promise<void> {
    const live = async (): Promise<void> => {
      while (!this.#isStopped) {
        this.#life = new AbortController()
        this.traces = new Traces()
        const { signal } = this.#life
        const testing = { traces: this.traces, aroundWrite: this.#gate(this.#life) }
        await runControllers(this.#controllers(), {
          connection,
          log: createLogger('silent'),
          webhooks,
          probes,
          signal,
          ...testing,
        })
      }
    }
    this.#running = live()
    return this.#running
  }

  restart(): void {
    this.traces = new Traces()
    this.#life.abort()
  }

  /** Begins a run in which every write is new again. */
  forget(): void {
    this.#seen.clear()
    this.applied.clear()
  }

  async stop(): Promise<void> {
    this.#isStopped = true
    this.#life.abort()
    await this.#running?.catch(() => {})
  }

  /** Writes go one at a time. One that is repeated kills nothing, or the operator would never get past it. */
  #gate(life: AbortController): (request: ApiRequest, send: () => Promise<string>) => Promise<string> {
    let line: Promise<unknown> = Promise.resolve()
    return (request, send) => {
      const sent = line.then(async () => {
        if (this.mode === 'paused' || life.signal.aborted) throw new Error('the operator may not write')
        const answer = await send()
        if (request.query?.dryRun) return answer
        if (request.query?.force !== undefined) this.applied.set(request.path, request.body as KubeObject)
        const id = digestOf([request.method, request.path, JSON.parse(answer).metadata?.resourceVersion])
        if (this.mode !== 'killed' || this.#seen.has(id)) return answer
        this.#seen.add(id)
        life.abort()
        throw new Error('the operator was killed')
      })
      line = sent.catch(() => {})
      return sent
    }
  }
}
