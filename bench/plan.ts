import type { Peer } from './peers.ts'
import type { Figures, Run } from './results.ts'
import { type Rig, withKeelson, withKeelsonAlone, withNoOperator, withPeers } from './rig.ts'
import { timeChildren, timeFloor } from './scenarios/children.ts'
import { observeChurn } from './scenarios/churn.ts'
import { timeDashboards } from './scenarios/dashboards.ts'
import { observeFleet } from './scenarios/fleet.ts'
import { observeMemory, observePeersMemory } from './scenarios/memory.ts'
import { FLOODS, type Flood, timeNeighbour } from './scenarios/neighbour.ts'
import { timePods } from './scenarios/pods.ts'
import { observeScale } from './scenarios/scale.ts'
import { COLLECTORS, LOKISTACKS, type Workload } from './workloads.ts'

export const SCENARIOS = [
  'collectors',
  'lokistacks',
  'dashboards',
  'tenth',
  'pods',
  'memory',
  'fleet',
  'scale',
  'neighbour',
  'churn',
] as const
export type Scenario = (typeof SCENARIOS)[number]

export const NO_WEBHOOKS = 'keelson-no-webhooks'

export interface Settings {
  sizes: Record<Scenario, number>
  idleSeconds: number
  rounds: number
  peers: Peer[]
}

export interface Trial extends Omit<Run, 'figures'> {
  measure(): Promise<Figures>
}

type Contenders = Record<string, Trial['measure']>

/** Round by round, so that a drift of the machine touches all contenders alike. Churn is long, and runs once. */
export function planTrials(scenarios: Scenario[], settings: Settings): Trial[] {
  return Array.from({ length: settings.rounds }, (_, index) => index + 1).flatMap((round) =>
    scenarios
      .filter((scenario) => scenario !== 'churn' || round === settings.rounds)
      .flatMap((scenario) =>
        Object.entries(contendersIn(scenario, settings)).map(([contender, measure]) => ({
          scenario,
          contender,
          size: settings.sizes[scenario],
          round: scenario === 'churn' ? 1 : round,
          measure,
        })),
      ),
  )
}

function contendersIn(scenario: Scenario, { sizes, idleSeconds, peers }: Settings): Contenders {
  const size = sizes[scenario]
  const rivals = peers.filter(({ serves }) => serves === scenario)
  const operators = (measure: (rig: Rig) => Promise<Figures>): Contenders => ({
    keelson: () => withKeelson(measure),
    ...Object.fromEntries(rivals.map((peer) => [peer.name, () => withPeers([peer], measure)])),
  })
  const race = (workload: Workload): Contenders => ({
    floor: () => withNoOperator((rig) => timeFloor(rig, workload, size)),
    ...(scenario !== 'tenth' && { [NO_WEBHOOKS]: () => withKeelsonAlone((rig) => timeChildren(rig, workload, size)) }),
    ...operators((rig) => timeChildren(rig, workload, size)),
  })
  switch (scenario) {
    case 'collectors':
    case 'tenth':
      return race(COLLECTORS)
    case 'lokistacks':
      return race(LOKISTACKS)
    case 'dashboards':
      return operators((rig) => timeDashboards(rig, size))
    case 'pods':
      return { floor: () => withNoOperator((rig) => timePods(rig, size)), ...operators((rig) => timePods(rig, size)) }
    case 'memory': {
      // A peer for pods is one of the others again, with its webhooks on.
      const all = peers.filter(({ serves }) => serves !== 'pods')
      return {
        keelson: () => withKeelson((rig) => observeMemory(rig, size, idleSeconds)),
        ...(all.length > 0 && { peers: () => withPeers(all, (rig) => observePeersMemory(rig, all, idleSeconds)) }),
      }
    }
    case 'scale':
      return { keelson: () => withKeelson((rig) => observeScale(rig, size)) }
    case 'fleet':
      return { keelson: () => withKeelson((rig) => observeFleet(rig, size, idleSeconds)) }
    case 'neighbour':
      return Object.fromEntries(
        (Object.keys(FLOODS) as Flood[]).map((flood) => [
          flood,
          () => withKeelson((rig) => timeNeighbour(rig, flood, size)),
        ]),
      )
    case 'churn':
      return { keelson: () => observeChurn(size) }
  }
}
