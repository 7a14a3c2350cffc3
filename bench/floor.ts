import pLimit from 'p-limit'
import type { Client } from '../src/kube/client.ts'
import type { Kind, KubeObject } from '../src/kube/objects.ts'
import { timestamp } from '../src/runtime/api/conditions.ts'
import { withOwner } from '../src/runtime/apply/metadata.ts'
import type { Child } from '../src/runtime/render/plan.ts'
import { CONNECTIONS } from './workloads.ts'

/** The least that an operator has to do. It is told of each resource, has the children ready, and watches nothing. */
export class Floor {
  readonly #client: Client
  readonly #kind: Kind
  readonly #limit = pLimit(CONNECTIONS)

  constructor(client: Client, kind: Kind) {
    this.#client = client
    this.#kind = kind
  }

  /** Applies the children, and writes one status. */
  serve(resource: KubeObject, children: Child[]): Promise<void> {
    return this.#limit(async () => {
      for (const { kind, object } of children) await this.#client.apply(kind, withOwner(object, resource))
      const lastTransitionTime = timestamp(new Date())
      const conditions = [{ type: 'Ready', status: 'True', reason: 'Written', message: '', lastTransitionTime }]
      await this.#client.patch(this.#kind, resource.metadata, { status: { conditions } }, { subresource: 'status' })
    })
  }
}
