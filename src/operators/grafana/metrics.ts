/** Under the Go operator's names and labels, so that alerts on them keep working. */
import { ResourceCounter } from 'keelson/advanced'
import type { KubeObject } from 'keelson/kube'

/** Told of each request. `status` is the HTTP code, or -1 if there was no answer. */
export type RequestCount = (method: string, status: number) => void

const INSTANCE = ['instance_namespace', 'instance_name']

function counter(name: string, help: string, labelNames: string[]): ResourceCounter {
  return new ResourceCounter({ name: `grafana_operator_${name}`, help, labelNames })
}

const reconciles = counter('reconciler_reconciles', 'Reconciles of a Grafana.', INSTANCE)
const failures = counter('reconciler_failed_reconciles', 'Those that failed, by stage.', [...INSTANCE, 'stage'])
const calls = counter('grafana_api_requests', "Calls to a Grafana's API.", [...INSTANCE, 'method', 'status'])
const BY_RESOURCE = ['kind', 'resource', 'method', 'status']
const downloads = counter('content_requests', 'Requests for a model.', BY_RESOURCE)
const revisions = counter('revision_requests', 'Requests for the revisions of a model on grafana.com.', BY_RESOURCE)
const dashboards = counter('dashboards_requests', "Requests for a dashboard's model.", [
  'dashboard',
  'method',
  'status',
])

export const INSTANCE_COUNTERS = [reconciles, failures, calls]
export const DOWNLOAD_COUNTERS = [downloads, revisions, dashboards]

function instanceLabels({ metadata: { namespace = '', name } }: KubeObject): Record<string, string> {
  return { instance_namespace: namespace, instance_name: name }
}

export function countReconcile(instance: KubeObject, failedStage: string | undefined): void {
  reconciles.add(instance, instanceLabels(instance))
  if (failedStage) failures.add(instance, { ...instanceLabels(instance), stage: failedStage })
}

export function callCount(instance: KubeObject): RequestCount {
  return (method, status) => calls.add(instance, { ...instanceLabels(instance), method, status: String(status) })
}

export function countDownload(content: KubeObject, url: URL, code: number): void {
  const { kind, metadata } = content
  const [resource, request] = [`${metadata.namespace}/${metadata.name}`, { method: 'GET', status: String(code) }]
  const isListing = /\/api\/dashboards\/\d+\/revisions$/.test(url.pathname)
  ;(isListing ? revisions : downloads).add(content, { kind, resource, ...request })
  if (!isListing && kind === 'GrafanaDashboard') dashboards.add(content, { dashboard: resource, ...request })
}
