import type { IContainer } from 'kubernetes-models/v1'
import type { Client } from '../../../kube/client.ts'
import { PersistentVolumeClaim, Pod, Service } from '../../../kube/kinds.ts'
import { keyOf, type ObjectOf } from '../../../kube/objects.ts'
import { matchesSelector } from '../../../kube/selectors.ts'
import type { Caches } from '../../../runtime/cache/caches.ts'
import type { Store } from '../../../runtime/cache/store.ts'
import { SimulatedGrafana } from '../grafana.ts'
import { adminOf, dataClaimOf, grafanaContainer, versionOf } from './container.ts'
import { servicesBehind } from './ingress.ts'

type LiveService = ObjectOf<typeof Service>

interface Running {
  pod: Pod
  container: IContainer
}

const SERVICE_HOST = /^(?<name>[^.]+)\.(?<namespace>[^.]+)(\.svc(\..*)?)?$/

/** A simulated Grafana for each pod that would run one. */
export class GrafanaInstances {
  readonly #client: Client
  readonly #services: Store<LiveService>
  readonly #claims: Store<ObjectOf<typeof PersistentVolumeClaim>>
  /** By the pod's uid, in the order in which they started. */
  readonly #running = new Map<string | undefined, Running>()
  /** By the uid of what holds the data: a claim, or else the pod. */
  readonly #grafanas = new Map<string | undefined, Promise<SimulatedGrafana>>()

  constructor(client: Client, caches: Caches) {
    this.#client = client
    this.#services = caches.objects(Service).store
    this.#claims = caches.objects(PersistentVolumeClaim).store
    this.#claims.subscribe(({ previous, current }) => current || this.#forget(previous?.metadata.uid))
    caches.objects(Pod).store.subscribe(({ previous, current }) => {
      if (current) this.#notice(current)
      else this.#forget(previous?.metadata.uid)
    })
  }

  /** A pod answers at its own address. Of a Service's ready pods, the one that started first answers, so that a client meets the same data each time. */
  async behind(url: URL): Promise<SimulatedGrafana | undefined> {
    const ready = (): Running[] => [...this.#running.values()].filter(({ pod }) => isReady(pod))
    const addressed = ready().find(({ pod }) => pod.status?.podIP === url.hostname)
    const services = addressed ? [] : await this.#servicesAt(url)
    const running = addressed ?? ready().find(({ pod }) => services.some((service) => selects(service, pod)))
    if (!running) return undefined
    const grafana = await this.#start(running)
    grafana.upgrade(versionOf(running.container))
    return grafana
  }

  async #servicesAt({ hostname, port, protocol }: URL): Promise<LiveService[]> {
    const { name = '', namespace } = SERVICE_HOST.exec(hostname)?.groups ?? {}
    const service = this.#services.get(keyOf({ namespace, name }))
    if (service) {
      const wanted = Number(port) || (protocol === 'https:' ? 443 : 80)
      return service.spec?.ports?.some((served) => served.port === wanted) ? [service] : []
    }
    const names = await servicesBehind(this.#client, hostname.replace(/^\[|\]$/g, ''))
    return names.flatMap((backend) => this.#services.get(keyOf(backend)) ?? [])
  }

  #notice(pod: Pod): void {
    const container = grafanaContainer(pod)
    if (!container) return
    const { uid } = pod.metadata
    if (pod.status?.phase !== 'Running' && !this.#running.has(uid)) return
    this.#running.set(uid, { pod, container })
    // Now and not at the first request, by when the admin's Secret may have changed.
    this.#start({ pod, container })
  }

  #forget(uid: string | undefined): void {
    this.#running.delete(uid)
    this.#grafanas.delete(uid)
  }

  #start({ pod, container }: Running): Promise<SimulatedGrafana> {
    const name = dataClaimOf(pod, container)
    const claim = name ? this.#claims.get(keyOf({ namespace: pod.metadata.namespace, name })) : undefined
    const { uid } = (claim ?? pod).metadata
    let grafana = this.#grafanas.get(uid)
    if (!grafana) {
      const version = versionOf(container)
      grafana = adminOf(this.#client, pod, container).then((admin) => new SimulatedGrafana({ ...admin, version }))
      // The next request tries again.
      grafana.catch(() => this.#grafanas.delete(uid))
      this.#grafanas.set(uid, grafana)
    }
    return grafana
  }
}

function isReady({ metadata, status }: Pod): boolean {
  return (
    !metadata.deletionTimestamp && !!status?.conditions?.some((met) => met.type === 'Ready' && met.status === 'True')
  )
}

function selects({ metadata, spec }: LiveService, pod: Pod): boolean {
  if (!spec?.selector || metadata.namespace !== pod.metadata.namespace) return false
  return matchesSelector({ matchLabels: spec.selector }, pod.metadata.labels)
}
