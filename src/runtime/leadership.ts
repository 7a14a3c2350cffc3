import type { Client } from '../kube/client.ts'
import type { Controller } from './controller/controller.ts'
import type { Election } from './election/election.ts'
import { DEFAULT_TIMING } from './election/lease.ts'
import { ControlLoop, type LoopOptions } from './reconcile/loop.ts'
import type { Installation } from './scope.ts'
import { Leftovers } from './takeover/leftovers.ts'
import { OldLeases } from './takeover/old-leases.ts'
import { missedScans, type ScanOptions } from './webhooks/missed.ts'

export interface LeadershipOptions extends LoopOptions, ScanOptions {
  client: Client
  installation: Installation
  /** The operator's own namespace. */
  home: string
  election?: Election
  /** Where predecessors' Leases count. Default everywhere. */
  oldLeaseNamespaces?: string[]
}

/**
 * All that only the leader does. Making it starts the watches, so that a standby is warm. The result runs it for one
 * term, in which each operator's controllers run for as long as its predecessor does not.
 */
export function leaderWork(
  controllers: Controller[],
  options: LeadershipOptions,
): (term: AbortSignal) => Promise<unknown> {
  const { caches, log, installation, home, election, oldLeaseNamespaces } = options
  const groups = [...new Set(controllers.map(({ predecessor }) => predecessor))].map((predecessor) => {
    const members = controllers.filter((controller) => controller.predecessor === predecessor)
    const leftovers = new Leftovers({ ...options, predecessor, kinds: members.map((controller) => controller.for) })
    const predecessorStoppedAt = (): number | undefined => leases?.stoppedAt
    const workers = [
      leftovers,
      ...missedScans(members, options),
      ...members.map((controller) => new ControlLoop(controller, { ...options, predecessorStoppedAt })),
    ]
    const work = (term: AbortSignal): Promise<unknown> => Promise.all(workers.map((worker) => worker.run(term)))
    const leases: OldLeases | undefined =
      predecessor &&
      new OldLeases(predecessor, {
        client: election?.client ?? options.client,
        timing: election?.timing ?? DEFAULT_TIMING,
        installation: `${home}/${installation.name}`,
        namespaces: oldLeaseNamespaces,
        caches,
        log,
        meter: options.meter,
      })
    if (!leases) return work
    return (term: AbortSignal) => Promise.all([leases.hold(term), leases.terms.during(term, work)])
  })
  return (term) => Promise.all(groups.map((lead) => lead(term)))
}
