/** Under controller-runtime's names, so that dashboards and alerts for a Go operator keep working. */
import { Counter, collectDefaultMetrics, exponentialBuckets, Gauge, Histogram, Registry } from 'prom-client'
import { groupOf } from '../../kube/objects.ts'
import { isForeign, type Resource } from '../api/kind.ts'
import type { Controller } from '../controller/controller.ts'
import type { ResourceCounter } from '../controller/counter.ts'
import type { ResourceGauge } from '../controller/gauge.ts'
import { conditionOf, STATE_CONDITIONS, verdictOf } from '../health/verdict.ts'
import type { Answer } from '../serving.ts'
import type { LoopMeter, Meter, ReconcileEnding } from './meter.ts'

type Labels = Record<string, string>
type Series = [Labels, number][]
type Loop = ReturnType<Parameters<Meter['loop']>[1]> & { controller: Controller; name: string }

const RECONCILE_BUCKETS = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60]
const QUEUE_BUCKETS = exponentialBuckets(0.001, 10, 6)

const RESULTS: Record<ReconcileEnding, { label: string; alsoIn?: 'terminal' | 'panics' | 'timeouts' }> = {
  done: { label: 'success' },
  scheduled: { label: 'requeue_after' },
  stale: { label: 'requeue' },
  failed: { label: 'error' },
  terminal: { label: 'error', alsoIn: 'terminal' },
  crashed: { label: 'error', alsoIn: 'panics' },
  overdue: { label: 'error', alsoIn: 'timeouts' },
}

/** @param host the API server's */
export function createMetrics(host: string): { meter: Meter; scrape(): Promise<Answer> } {
  const registry = new Registry()
  const loops = new Map<string, () => Loop>()
  collectDefaultMetrics({ register: registry })
  const requests = counter(registry, 'rest_client_requests_total', 'Requests to the API server.', [
    'code',
    'method',
    'host',
  ])
  const leading = gauge(registry, 'leader_election_master_status', '1 on the leader.', ['name'])
  const waiting = gauge(
    registry,
    'keelson_predecessor_leading',
    "1 while an old operator's Lease keeps us from its kinds.",
    ['operator'],
  )
  const meterFor = loopMeters(registry)
  const allLoops = (): Loop[] => [...loops.values()].map((loop) => loop())
  observeLoops(registry, allLoops)

  const meter: Meter = {
    loop(controller, state) {
      const kind = controller.for.kind.toLowerCase()
      const name = loops.has(kind) ? `${kind}.${groupOf(controller.for)}` : kind
      loops.set(name, () => ({ ...state(), controller, name }))
      for (const gauge of controller.gauges ?? []) observeResources(registry, gauge, () => state().resources.values())
      for (const counter of controller.counters ?? []) {
        if (!registry.getSingleMetric(counter.name)) observeCounts(registry, counter, allLoops)
      }
      return meterFor(name)
    },
    apiRequest: (method, code) => requests.inc({ code: code ?? '<error>', method, host }),
    webhookRequest: webhookMeter(registry),
    leading: (name, leads) => leading.set({ name }, Number(leads)),
    waitingForPredecessor: (operator, waits) => waiting.set({ operator }, Number(waits)),
  }
  return { meter, scrape: async () => ({ code: 200, type: registry.contentType, body: await registry.metrics() }) }
}

function loopMeters(registry: Registry): (controller: string) => LoopMeter {
  const perController = (name: string, help: string): Counter =>
    counter(registry, `controller_runtime_${name}`, help, ['controller'])
  const total = counter(registry, 'controller_runtime_reconcile_total', 'Reconciles, by how they ended.', [
    'controller',
    'result',
  ])
  const counts = {
    errors: perController('reconcile_errors_total', 'Reconciles that ended in any error.'),
    terminal: perController('terminal_reconcile_errors_total', 'Reconciles that ended stalled, and are not retried.'),
    panics: perController('reconcile_panics_total', 'Reconciles that met a bug.'),
    timeouts: perController('reconcile_timeouts_total', 'Reconciles that were cut off at their deadline.'),
  }
  const time = histogram(
    registry,
    'controller_runtime_reconcile_time_seconds',
    'How long a reconcile took.',
    ['controller'],
    RECONCILE_BUCKETS,
  )
  const perQueue = ['name', 'controller']
  const adds = counter(registry, 'workqueue_adds_total', 'Keys added.', perQueue)
  const retries = counter(registry, 'workqueue_retries_total', 'Retries scheduled.', perQueue)
  const waits = histogram(
    registry,
    'workqueue_queue_duration_seconds',
    'How long a key waited.',
    perQueue,
    QUEUE_BUCKETS,
  )
  const work = histogram(registry, 'workqueue_work_duration_seconds', 'How long a key ran.', perQueue, QUEUE_BUCKETS)
  return (controller) => {
    const queue = { name: controller, controller }
    // A series that appears with its first error would hide that error from rate().
    for (const count of Object.values(counts)) count.inc({ controller }, 0)
    for (const { label } of Object.values(RESULTS)) total.inc({ controller, result: label }, 0)
    for (const count of [adds, retries]) count.inc(queue, 0)
    return {
      added: () => adds.inc(queue),
      retried: () => retries.inc(queue),
      waited: (seconds) => waits.observe(queue, seconds),
      reconciled(result, seconds) {
        const { label, alsoIn } = RESULTS[result]
        total.inc({ controller, result: label })
        if (label === 'error') counts.errors.inc({ controller })
        if (alsoIn) counts[alsoIn].inc({ controller })
        time.observe({ controller }, seconds)
        work.observe(queue, seconds)
      },
    }
  }
}

/** These are read at each scrape, so that a resource that has gone leaves no series. */
function observeLoops(registry: Registry, loops: () => Loop[]): void {
  const observe = (name: string, help: string, labelNames: string[], read: (loop: Loop) => Series): void =>
    observed(registry, { name, help, labelNames }, () => loops().flatMap(read))
  const queueOf = ({ name }: Loop): Labels => ({ name, controller: name })
  observe('controller_runtime_active_workers', 'Reconciles under way.', ['controller'], ({ name, queue }) => [
    [{ controller: name }, queue.load().runningSeconds.length],
  ])
  observe(
    'controller_runtime_max_concurrent_reconciles',
    'The most reconciles at once.',
    ['controller'],
    ({ name, workers }) => [[{ controller: name }, workers]],
  )
  observe(
    'workqueue_depth',
    'Keys that wait. The priority is 0 for changes and -100 for the backlog.',
    ['name', 'controller', 'priority'],
    (loop) => [
      [{ ...queueOf(loop), priority: '0' }, loop.queue.load().change],
      [{ ...queueOf(loop), priority: '-100' }, loop.queue.load().backlog],
    ],
  )
  observe(
    'workqueue_unfinished_work_seconds',
    'How long the reconciles under way have run, together.',
    ['name', 'controller'],
    (loop) => [[queueOf(loop), loop.queue.load().runningSeconds.reduce((sum, seconds) => sum + seconds, 0)]],
  )
  observe(
    'workqueue_longest_running_processor_seconds',
    'How long the oldest reconcile under way has run.',
    ['name', 'controller'],
    (loop) => [[queueOf(loop), Math.max(0, ...loop.queue.load().runningSeconds)]],
  )
  observe(
    'keelson_resource_ready',
    "1 if a resource's latest spec is Ready. One that is unmanaged or suspended has no series.",
    ['group', 'kind', 'namespace', 'name', 'state', 'reason'],
    readiness,
  )
}

function observeResources(registry: Registry, gauge: ResourceGauge, resources: () => Resource[]): void {
  observed(registry, gauge, () =>
    resources().flatMap((resource) => {
      try {
        return gauge.series(resource)
      } catch {
        // Its status says what is wrong with it, and the scrape has to go on.
        return []
      }
    }),
  )
}

function observeCounts(registry: Registry, counted: ResourceCounter, loops: () => Loop[]): void {
  const { name, help, labelNames } = counted
  const seriesOf = counted.serve()
  const metric: Counter = new Counter({
    name,
    help,
    labelNames,
    registers: [registry],
    collect() {
      metric.reset()
      const counting = loops().filter(({ controller }) => controller.counters?.includes(counted))
      for (const [labels, count] of seriesOf(counting.flatMap(({ resources }) => resources.values())))
        metric.inc(labels, count)
    },
  })
}

function observed(
  registry: Registry,
  { name, help, labelNames }: Omit<ResourceGauge, 'series'>,
  read: () => Series,
): void {
  const metric: Gauge = new Gauge({
    name,
    help,
    labelNames,
    registers: [registry],
    collect() {
      metric.reset()
      for (const [labels, value] of read()) metric.set(labels, value)
    },
  })
}

function readiness({ controller, resources }: Loop): Series {
  if (isForeign(controller.for)) return []
  return resources.values().flatMap((resource): Series => {
    const { namespace = '', name } = resource.metadata
    const { state, reason } = verdictOf(resource)
    const labels = { group: groupOf(resource), kind: resource.kind, namespace, name, state, reason }
    return conditionOf(resource, STATE_CONDITIONS.suspended)?.status === 'True'
      ? []
      : [[labels, Number(state === 'current')]]
  })
}

function webhookMeter(registry: Registry): Meter['webhookRequest'] {
  const total = counter(registry, 'controller_runtime_webhook_requests_total', 'Requests to a webhook, by HTTP code.', [
    'webhook',
    'code',
  ])
  const inFlight = gauge(registry, 'controller_runtime_webhook_requests_in_flight', 'Requests being answered.', [
    'webhook',
  ])
  const latency = histogram(
    registry,
    'controller_runtime_webhook_latency_seconds',
    'How long an answer took.',
    ['webhook'],
    RECONCILE_BUCKETS.slice(0, -2),
  )
  return (webhook) => {
    const stopTimer = latency.startTimer({ webhook })
    inFlight.inc({ webhook })
    return (code) => {
      stopTimer()
      inFlight.dec({ webhook })
      total.inc({ webhook, code })
    }
  }
}

function counter(registry: Registry, name: string, help: string, labelNames: string[]): Counter {
  return new Counter({ name, help, labelNames, registers: [registry] })
}

function gauge(registry: Registry, name: string, help: string, labelNames: string[]): Gauge {
  return new Gauge({ name, help, labelNames, registers: [registry] })
}

function histogram(registry: Registry, name: string, help: string, labelNames: string[], buckets: number[]): Histogram {
  return new Histogram({ name, help, labelNames, buckets, registers: [registry] })
}
