import { digestOf } from '../../src/kube/json.ts'
import { describe } from '../../src/kube/objects.ts'

/** Sees a pod template change and change back, which restarts pods twice and leaves nothing for a step's end to show. */
export class Rollouts {
  #templates = new Map()
  #undone = new Set()

  /** @param workload the server's answer to a write */
  witness(workload) {
    if (isForLastPodOnly(workload)) return
    const [template, earlier] = [digestOf(workload.spec.template), this.#templates.get(workload.metadata.uid) ?? []]
    if (template === earlier.at(-1)) return
    if (earlier.includes(template)) this.#undone.add(`${describe(workload)}.spec.template`)
    this.#templates.set(workload.metadata.uid, [...earlier, template])
  }

  /** The templates whose change has been undone since the last call. */
  takeUndone() {
    for (const [uid, templates] of this.#templates) this.#templates.set(uid, templates.slice(-1))
    const undone = [...this.#undone]
    this.#undone.clear()
    return undone
  }
}

/** A leaving ingester gets templates of its own through a partition, and the pods that stay never see them. */
function isForLastPodOnly({ spec: { replicas, updateStrategy } }) {
  const partition = updateStrategy?.rollingUpdate?.partition
  return partition > 0 && partition === replicas - 1
}
