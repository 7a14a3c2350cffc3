import type { KubeObject } from '../../kube/objects.ts'
import { nameFor } from './trace.ts'

const MAX_TRIGGERS = 5

/** What has happened to each key since its last reconcile began. */
export class Triggers {
  readonly #waiting = new Map<string, Set<string>>()

  note(key: string, trigger: KubeObject | string = 'an input that changed', what = 'changed'): void {
    const home = key.includes('/') ? key.slice(0, key.indexOf('/')) : undefined
    const noted = this.#waiting.get(key) ?? new Set()
    this.#waiting.set(key, noted)
    if (noted.size >= MAX_TRIGGERS) noted.add('and more')
    else noted.add(typeof trigger === 'string' ? trigger : `${nameFor(home, trigger.kind, trigger.metadata)} ${what}`)
  }

  take(key: string): string[] {
    const noted = [...(this.#waiting.get(key) ?? [])]
    this.#waiting.delete(key)
    return noted.length > 0 ? noted : ['a retry, or a time that it had asked for']
  }
}
