import { NO_WEBHOOKS, type Scenario } from './plan.ts'
import { FLOODS, type Flood, floodSize } from './scenarios/neighbour.ts'
import { PODS_PER_SECOND } from './scenarios/pods.ts'
import { formatNumber as n, type Summary } from './summary.ts'

export interface Row {
  measure: string
  figure: string
  target: string
  verdict: 'met' | 'MISSED'
}

/** The most by which the heap of the last quarter may exceed that of the third, and still be called flat. */
const FLAT_MIB = 0.5

/** Each figure that has been measured, against its target. */
export function judge(summary: Summary): Row[] {
  return [
    ...raceRows(summary, 'collectors', 'collectors'),
    ...raceRows(summary, 'lokistacks', 'LokiStacks'),
    ...dashboardRows(summary),
    ...podRows(summary),
    ...fleetRows(summary),
    ...scaleRows(summary),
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

function ratio(measure: string, [ours, theirs]: [number, number], limit: number, unit: string): Row[] {
  return atMost(measure, ours / theirs, limit, ' ×', `${n(ours)} ${unit}, ${n(theirs)} ${unit}`)
}

function raceRows(summary: Summary, scenario: Scenario, noun: string): Row[] {
  const what = `${n(summary.sizes[scenario])} ${noun}`
  const pair = (figure: string, other: string, ours = 'keelson'): [number, number] => [
    summary.median(scenario, ours, figure),
    summary.median(scenario, other, figure),
  ]
  return [
    ...summary
      .peers(scenario)
      .flatMap((peer) => [
        ...ratio(`${what}: CPU, against ${peer}`, pair('cpuSeconds', peer), 1.3, 's'),
        ...ratio('The same with no webhooks', pair('cpuSeconds', peer, NO_WEBHOOKS), 1, 's'),
        ...ratio(`${what}: time, against ${peer}`, pair('seconds', peer), 1, 's'),
      ]),
    ...ratio(`${what}: time, against the floor`, pair('seconds', 'floor'), 1.15, 's'),
    ...atMost(
      `${what}: writes beyond one a child until all exist`,
      summary.median(scenario, 'keelson', 'extraWrites'),
      4,
    ),
  ]
}

function dashboardRows(summary: Summary): Row[] {
  const seconds = (contender: string): number => summary.median('dashboards', contender, 'seconds')
  const what = `${n(summary.sizes.dashboards)} dashboards`
  return summary
    .peers('dashboards')
    .flatMap((peer) => ratio(`${what}: time, against ${peer}`, [seconds('keelson'), seconds(peer)], 0.5, 's'))
}

function podRows(summary: Summary): Row[] {
  const p99 = (contender: string): number => summary.median('pods', contender, 'p99Ms')
  const added = (contender: string): number => p99(contender) - p99('floor')
  const measure = `The pod webhook at ${PODS_PER_SECOND} pods a second: added to the 99th percentile`
  return summary
    .peers('pods')
    .flatMap((peer) =>
      atMost(`${measure}, against ${peer}`, added('keelson'), added(peer), ' ms', `to ${n(p99('floor'))} ms`),
    )
}

function scaleRows(summary: Summary): Row[] {
  const figure = (name: string): number => summary.median('scale', 'keelson', name)
  const what = `${n(summary.sizes.scale)} resources`
  const peak = Math.max(...['leaderPeakMiB', 'standbyPeakMiB', 'restartPeakMiB'].map(figure))
  return [
    ...atMost(`${what}: peak memory`, peak, 400, ' MiB'),
    ...atMost(`${what}: a standby's first repair after the leader stops`, figure('failoverSeconds'), 2, ' s'),
    ...atMost(`${what}: writes after a restart`, figure('restartWrites'), 0),
  ]
}

function fleetRows(summary: Summary): Row[] {
  const figure = (name: string): number => summary.median('fleet', 'keelson', name)
  const repair = (measure: string, ms: number): Row[] => ratio(measure, [ms, figure('bareMs')], 3, 'ms')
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
