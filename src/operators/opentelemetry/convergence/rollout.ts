/** Which workloads restart now: a few at a time, where that is allowed, and none after one has failed. */
import { describe } from 'keelson/kube'
import type { Restart } from '../api/injection.ts'
import { CONSENT_ANNOTATION, isAutomatic, trustedBy } from '../injection/reach.ts'
import { staysReverted } from '../injection/revisions.ts'
import { idOf } from '../injection/stamps.ts'
import { type Group, namespaceNamed, type Subject } from './census.ts'
import { liveWorkload, outlookOf } from './rehearsal.ts'
import { advance, begin, stillBehind, whyNotRestartable } from './restart.ts'

/** No watch tells of a change in somebody's permissions. */
const RECHECK_MS = 60_000

/** Past this many, something is undoing every restart, and the status has to stay small. */
const MAX_INEFFECTIVE = 50

export class Rollout {
  readonly restarts: Restart[] = []
  readonly #subject: Subject
  readonly #refusals = new Map<string, string | undefined>()

  constructor(subject: Subject) {
    this.#subject = subject
  }

  /** Takes the restarts in the status one step further. */
  async resume(groups: Group[]): Promise<void> {
    const subject = this.#subject
    for (const restart of subject.resource.status?.injection?.restarts ?? []) {
      // A restart that has begun is watched, and undone if need be, even if the author has lost the permissions since.
      const live = (await this.#lacksConsent(restart.namespace)) ? undefined : await liveWorkload(restart, subject)
      const group = groups.find(({ workload }) => idOf(workload) === idOf(restart))
      const mayRestart = async (): Promise<boolean> =>
        isAutomatic(subject.resource.spec) &&
        restart.revision === subject.revision &&
        !(await this.#refusalIn(restart.namespace))
      const next = live && (await advance(restart, { live, group, mayRestart }, subject))
      if (next) this.restarts.push(next)
    }
  }

  /** Restarts a workload that is behind, if its turn has come. Resolves to what keeps it from being current, if anything. */
  async offer(group: Group): Promise<string | undefined> {
    const subject = this.#subject
    const { workload } = group
    const known = this.restarts.find((restart) => idOf(restart) === idOf(workload))
    if (known) return known.state === 'Restarting' ? 'restarting' : `${known.state.toLowerCase()}: ${known.message}`
    if (!isAutomatic(subject.resource.spec)) return undefined
    const refusal = await this.#refusalIn(workload.namespace)
    if (refusal || !this.#hasRoom) return refusal
    const live = await liveWorkload(workload, subject)
    if (!live) return `a ${workload.kind} is not restarted`
    const hindrance = whyNotRestartable(live)
    if (hindrance) return hindrance
    const behind = await stillBehind(live, group, subject)
    const { obstacle } = behind ? await outlookOf(group, behind, subject) : {}
    if (!behind || obstacle) return obstacle
    this.restarts.push(begin(live, group, behind, subject))
    return 'restarting'
  }

  report(): void {
    const { resource, revision, context } = this.#subject
    for (const restart of this.restarts) {
      const { state, message } = restart
      if (state === 'Ineffective')
        context.warn([], `${idOf(restart)} is not restarted again: ${message}`, 'RestartIneffective')
      else if (!staysReverted(restart, resource, revision))
        context.report({ severity: 'waiting', reason: 'Restarting', message: `${idOf(restart)} is restarting` })
      else
        context.report({
          severity: 'stalled',
          reason: 'RolloutHalted',
          message: `${idOf(restart)} turned unhealthy, so it is put back as it was and no other is restarted: ${message}`,
          next: `Mend the cause. Any edit of the spec of ${describe(resource)} then tries again`,
        })
    }
  }

  get #hasRoom(): boolean {
    const count = (wanted: Restart['state']): number => this.restarts.filter(({ state }) => state === wanted).length
    const { maxConcurrent = 2 } = this.#subject.resource.spec.rollout ?? {}
    return count('Reverted') === 0 && count('Restarting') < maxConcurrent && count('Ineffective') < MAX_INEFFECTIVE
  }

  async #refusalIn(namespace: string): Promise<string | undefined> {
    const { context } = this.#subject
    if (this.#refusals.has(namespace)) return this.#refusals.get(namespace)
    const unwilling = await this.#lacksConsent(namespace)
    const lacking = unwilling ? undefined : await context.authorLacks(namespace)
    if (lacking) context.wakeAt(new Date(context.now.getTime() + RECHECK_MS))
    this.#refusals.set(namespace, unwilling ?? lacking)
    return unwilling ?? lacking
  }

  async #lacksConsent(namespace: string): Promise<string | undefined> {
    const { resource, context } = this.#subject
    const { namespace: home = '' } = resource.metadata
    if (trustedBy(await namespaceNamed(namespace, context)).includes(home)) return undefined
    return `its namespace lacks the annotation ${CONSENT_ANNOTATION}=${home}`
  }
}
