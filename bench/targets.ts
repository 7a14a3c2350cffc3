import type { Scenario } from './plan.ts'
import { FLOODS, type Flood, floodSize } from './scenarios/neighbour.ts'
import { formatNumber as n, type Summary } from './summary.ts'

export interface Row {
  measure: string
  figure: string
  target: string
  verdict: 'met' | 'MISSED' | 'beyond the floor'
}

/** The most by which the heap of the last quarter may exceed that of the third, and still be called flat. */
const FLAT_MIB = 0.5

/** Each figure that has been measured, against its target. */
export function judge(summary: Summary): Row[] {
  return [
    ...raceRows(summary, 'collectors', 'collectors'),
    ...raceRows(summary, 'lokistacks', 'LokiStacks'),
    ...peerRows(summary, 'dashboards', `${n(summary.sizes.dashboards)} dashboards`),
    ...fleetRows(summary),
    ...neighbourRows(summary),
    ...memoryRows(summary),
    ...growthRows(summary),
  ]
}

function atMost(measure: string, value: number, limit: number, unit = '', detail = ''): Row[] {
  if (Number.isNaN(value) || Number.isNaN(limit)) return []
  const figure = `${n(value)}${unit}${detail && ` (${detail})`}`
  return [
    { measure, figure, target: limit ? `at most ${n(limit)}${unit}` : '0', verdict: value <= limit ? 'met' : 'MISSED' },
  ]
}

function raceRows(summary: Summary, scenario: Scenario, noun: string): Row[] {
  const what = `${n(summary.sizes[scenario])} ${noun}`
  const [ours, floor] = [summary.median(scenario, 'keelson', 'seconds'), summary.median(scenario, 'floor', 'seconds')]
  return [
    ...atMost(`${what}: time, against the floor`, ours / floor, 1.25, ' ×', `${n(ours)} s, ${n(floor)} s`),
    ...peerRows(summary, scenario, what),
    ...atMost(
      `${what}: writes beyond one a child until all exist`,
      summary.median(scenario, 'keelson', 'extraWrites'),
      4,
    ),
  ]
}

function peerRows(summary: Summary, scenario: Scenario, what: string): Row[] {
  const seconds = (contender: string): number => summary.median(scenario, contender, 'seconds')
  const ours = seconds('keelson')
  return (Number.isNaN(ours) ? [] : summary.peers(scenario)).map((peer) => {
    const theirs = seconds(peer)
    const missed = theirs / seconds('floor') < 2 ? 'beyond the floor' : 'MISSED'
    return {
      measure: `${what}: speed, against ${peer}`,
      figure: `${n(theirs / ours)} × (${n(ours)} s, ${n(theirs)} s)`,
      target: 'at least 2 ×',
      verdict: theirs / ours >= 2 ? 'met' : missed,
    }
  })
}

function fleetRows(summary: Summary): Row[] {
  const figure = (name: string): number => summary.median('fleet', 'keelson', name)
  const repair = (measure: string, ms: number): Row[] =>
    atMost(measure, ms / figure('bareMs'), 3, ' ×', `${n(ms)} ms, ${n(figure('bareMs'))} ms`)
  const peak = Math.max(figure('peakMiB'), figure('restartPeakMiB'))
  return [
    ...atMost('Requests while idle', figure('idleRequests'), 0),
    ...atMost('Writes after a restart', figure('restartWrites'), 0),
    ...repair('Repair of a child, against a bare write', figure('repairMs')),
    ...repair("The same during a restart's backlog", figure('backlogRepairMs')),
    ...atMost(`Peak memory with ${n(summary.sizes.fleet)} collectors`, peak, 200, ' MiB'),
  ]
}

function neighbourRows(summary: Summary): Row[] {
  return (Object.keys(FLOODS) as Flood[]).flatMap((flood) => {
    const figure = (name: string): number => summary.median('neighbour', flood, name)
    const beside = `${n(floodSize(flood, summary.sizes.neighbour))} ${FLOODS[flood].what}`
    const detail = `median ${n(figure('medianSeconds'))} s of ${n(figure('edits'))} edits`
    return [
      ...atMost(`Slowest edit beside a flood of ${beside}`, figure('worstSeconds'), 2, ' s', detail),
      ...atMost('The same, from when the API server tells of the edit', figure('worstSecondsOnceTold'), 2, ' s'),
    ]
  })
}

function memoryRows(summary: Summary): Row[] {
  const idle = summary.median('memory', 'keelson', 'idleMiB')
  const unrelated = summary.median('memory', 'keelson', 'unrelatedMiB')
  return [
    ...atMost('Idle memory', idle, 90, ' MiB'),
    ...atMost("Idle memory, against the peers' sum", idle, summary.median('memory', 'peers', 'idleMiB'), ' MiB'),
    ...atMost(`Memory added by ${n(summary.sizes.memory)} unrelated objects`, unrelated, 20, ' MiB'),
  ]
}

function growthRows(summary: Summary): Row[] {
  const { tenth, collectors, churn } = summary.sizes
  const growth = (contender: string): number =>
    summary.median('collectors', contender, 'seconds') / summary.median('tenth', contender, 'seconds')
  const heap = (quarter: number): number => summary.median('churn', 'keelson', `heapMiB${quarter}`)
  const code = (quarter: number): number => summary.median('churn', 'keelson', `codeMiB${quarter}`)
  const quarters = `${n(code(4) - code(3))} of it code; by quarter ${[1, 2, 3, 4].map((quarter) => n(heap(quarter))).join(', ')}`
  return [
    ...atMost(
      `Time for ${n(collectors)} collectors, against ${n(tenth)}`,
      growth('keelson'),
      12,
      ' ×',
      `the floor ${n(growth('floor'))} ×`,
    ),
    ...atMost(`Heap growth at the end of ${churn} minutes of churn`, heap(4) - heap(3), FLAT_MIB, ' MiB', quarters),
  ]
}
