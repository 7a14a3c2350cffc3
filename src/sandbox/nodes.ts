import type { INodeSystemInfo } from 'kubernetes-models/v1'
import type { Client } from '../kube/client.ts'
import { hasCode, messageOf } from '../kube/errors.ts'
import { sameJson } from '../kube/json.ts'
import { make, Node, PersistentVolume, PersistentVolumeClaim, Pod } from '../kube/kinds.ts'
import { type Kind, type KubeObject, keyOf, type ObjectOf } from '../kube/objects.ts'
import { parseQuantity } from '../kube/quantity.ts'
import { timestamp } from '../runtime/api/conditions.ts'
import { Caches } from '../runtime/cache/caches.ts'
import { createLogger } from '../runtime/log.ts'
import { WorkQueue } from '../runtime/queue.ts'
import { STATE_ANNOTATION, simulatedStatus } from './pod-status.ts'
import { KUBERNETES_VERSION } from './releases.ts'

export const ZONES = ['a', 'b', 'c']

const VOLUME_PREFIX = 'sandbox-'

/** Stands in for the kubelets and the storage driver. No container runs and no byte is stored. */
export class SimulatedNodes {
  /** Lent to whatever else simulates part of a pod. */
  readonly caches: Caches
  readonly #client: Client
  readonly #warn: (message: string) => void
  readonly #queues: WorkQueue[] = []
  #podsAddressed = 0

  constructor(client: Client, warn: (message: string) => void) {
    this.#client = client
    this.#warn = warn
    this.caches = new Caches(client, createLogger('silent'))
  }

  async start(signal: AbortSignal): Promise<void> {
    await Promise.all(ZONES.map((zone) => this.#client.create(Node, node(zone), { signal })))
    this.#forEvery(Pod, (pod) => this.#runPod(pod))
    this.#forEvery(PersistentVolumeClaim, (claim) =>
      claim.spec?.volumeName ? this.#expand(claim) : this.#provision(claim),
    )
    this.#forEvery(PersistentVolume, (volume) => this.#reclaim(volume))
  }

  async stop(): Promise<void> {
    const stopped = this.#queues.map((queue) => queue.stop())
    await Promise.all([this.caches.stop(), this.#client.close(), ...stopped])
  }

  #forEvery<T extends KubeObject>(kind: Kind<T>, act: (object: T) => Promise<void>): void {
    const { store } = this.caches.objects(kind)
    const process = async (key: string): Promise<void> => {
      const object = store.get(key)
      try {
        if (object) await act(object)
      } catch (error) {
        if (hasCode(error, 422)) this.#warn(`Cannot simulate ${kind.kind} ${key}: ${messageOf(error)}`)
        else throw error
      }
    }
    const queue = new WorkQueue({ workers: 8, process })
    store.subscribe(({ current }) => current && queue.add(keyOf(current.metadata)))
    this.#queues.push(queue)
    queue.start()
  }

  async #runPod(pod: Pod): Promise<void> {
    if (!pod.spec?.nodeName) return
    if (pod.metadata.deletionTimestamp) return this.#client.delete(Pod, pod, { gracePeriodSeconds: 0 })
    if (pod.status?.phase === 'Failed' || pod.status?.phase === 'Succeeded') return
    const status = simulatedStatus(pod, pod.status?.podIP ?? this.#nextAddress(), timestamp(new Date()))
    const reported = Object.fromEntries(
      Object.keys(status).map((key) => [key, pod.status?.[key as keyof typeof status]]),
    )
    if (sameJson(status, reported)) return
    const patch = [
      { op: 'replace', path: '/metadata/resourceVersion', value: pod.metadata.resourceVersion },
      { op: 'add', path: '/status', value: status },
    ]
    await this.#client.patch(Pod, pod.metadata, patch, { subresource: 'status' })
  }

  /** Nothing answers at these. Endpoints need an address that is not loopback. */
  #nextAddress(): string {
    const index = this.#podsAddressed++
    return `10.244.${Math.floor(index / 250) % 256}.${(index % 250) + 1}`
  }

  /** Makes a volume reserved for the claim, whatever its class. The controller manager then binds the two. */
  async #provision({ metadata, spec = {} }: ObjectOf<typeof PersistentVolumeClaim>): Promise<void> {
    if (metadata.deletionTimestamp || metadata.annotations?.[STATE_ANNOTATION] === 'Pending') return
    const { namespace, name, uid } = metadata
    const volume = make(
      PersistentVolume,
      { name: `${VOLUME_PREFIX}${uid}` },
      {
        spec: {
          claimRef: { namespace, name, uid },
          storageClassName: spec.storageClassName,
          accessModes: spec.accessModes,
          volumeMode: spec.volumeMode,
          capacity: spec.resources?.requests,
          csi: { driver: 'sandbox.keelson.dev', volumeHandle: uid ?? name },
        },
      },
    )
    await this.#client.apply(PersistentVolume, volume)
  }

  /** The API server has checked that the claim's class allows it. */
  async #expand({ metadata, spec = {}, status }: ObjectOf<typeof PersistentVolumeClaim>): Promise<void> {
    const { volumeName: name = '', resources: { requests: capacity } = {} } = spec
    const state = metadata.annotations?.[STATE_ANNOTATION]
    const isShort =
      Number(parseQuantity(status?.capacity?.storage ?? '')) < Number(parseQuantity(capacity?.storage ?? ''))
    if (!isShort || !name.startsWith(VOLUME_PREFIX) || state === 'Pending') return
    const failure = { type: 'ControllerResizeError', status: 'True', message: 'the simulated driver has no room' }
    if (state !== 'Failed') await this.#client.patch(PersistentVolume, { name }, { spec: { capacity } })
    const patch = { status: state === 'Failed' ? { conditions: [failure] } : { capacity, conditions: null } }
    await this.#client.patch(PersistentVolumeClaim, metadata, patch, { subresource: 'status' })
  }

  async #reclaim(volume: ObjectOf<typeof PersistentVolume>): Promise<void> {
    if (volume.metadata.name.startsWith(VOLUME_PREFIX) && volume.status?.phase === 'Released')
      await this.#client.delete(PersistentVolume, volume)
  }
}

/** Roomy enough that requests never keep a pod from being scheduled. It has no address, so nothing tries to reach a kubelet. */
function node(zone: string): ObjectOf<typeof Node> {
  const name = `node-${zone}`
  const capacity = { cpu: '1000', memory: '4Ti', 'ephemeral-storage': '100Ti', pods: '10000' }
  const labels = {
    'kubernetes.io/hostname': name,
    'kubernetes.io/os': 'linux',
    'kubernetes.io/arch': 'amd64',
    'topology.kubernetes.io/region': 'sandbox',
    'topology.kubernetes.io/zone': `zone-${zone}`,
    'ingress-ready': 'true',
  }
  const ready = { type: 'Ready', status: 'True', reason: 'Simulated', message: 'No container runs on this node' }
  const nodeInfo = {
    kubeletVersion: `v${KUBERNETES_VERSION}`,
    operatingSystem: 'linux',
    architecture: 'amd64',
  } as INodeSystemInfo
  return make(Node, { name, labels }, { status: { capacity, allocatable: capacity, conditions: [ready], nodeInfo } })
}
