import { createServer as createHttpServer, type IncomingMessage, type ServerResponse } from 'node:http'
import { createServer as createHttpsServer } from 'node:https'
import { createSecureContext, type SecureContext } from 'node:tls'
import type { Client } from '../../kube/client.ts'
import { ConfigMap, Namespace, Pod, Secret } from '../../kube/kinds.ts'
import { keyOf } from '../../kube/objects.ts'
import { decodeData } from '../../kube/secrets.ts'
import type { Caches } from '../../runtime/cache/caches.ts'
import { type Listener, listenForBoth } from '../listener.ts'
import { type Disk, emptyDisk, SimulatedIngester } from './ingester.ts'

/** On a Namespace. With the value `down`, its ingesters cannot write to their bucket. */
const BUCKET_ANNOTATION = 'sandbox.keelson.dev/bucket'
/** So that a scale-down takes seconds. */
const MINUTES_PER_REQUEST = 10

/**
 * Every simulated ingester on one loopback port. A request names its pod's address in the Host header. A pod that mounts
 * a certificate answers only over TLS, and only to a client that its stack's CA has signed.
 */
export function serveIngesters(client: Client, caches: Caches): Promise<Listener> {
  const pods = caches.objects(Pod).store
  const byAddress = new Map<string | undefined, Pod>()
  const disks = new Map<string, Disk>()
  const processes = new Map<string | undefined, { ingester: SimulatedIngester; bucket: { isDown: boolean } }>()
  pods.subscribe(({ previous, current }) => {
    if (current && argsOf(current).includes('-target=ingester')) byAddress.set(current.status?.podIP, current)
    if (current) return
    byAddress.delete(previous?.status?.podIP)
    processes.delete(previous?.metadata.uid)
  })

  /** Each starts with a line to flush, as if it had been written to. */
  const processOf = (pod: Pod): { ingester: SimulatedIngester; bucket: { isDown: boolean } } => {
    const { name, uid } = pod.metadata
    const disk = disks.get(keyOf(pod.metadata)) ?? { ...emptyDisk(), wal: new Set(['a line']) }
    disks.set(keyOf(pod.metadata), disk)
    const bucket = { isDown: false, indexed: new Map() }
    const found = processes.get(uid) ?? { ingester: new SimulatedIngester(name, argsOf(pod), disk, bucket), bucket }
    processes.set(uid, found)
    return found
  }

  const answer = (overTls: boolean) => async (request: IncomingMessage, response: ServerResponse) => {
    const pod = byAddress.get(URL.parse(`http://${request.headers.host}`)?.hostname)
    const namespace =
      pod && (await client.get(Namespace, { name: pod.metadata.namespace ?? '' }).catch(() => undefined))
    if (!namespace || pod.status?.phase !== 'Running' || hasTls(pod) !== overTls) return void request.socket.destroy()
    const { ingester, bucket } = processOf(pod)
    bucket.isDown = namespace.metadata.annotations?.[BUCKET_ANNOTATION] === 'down'
    ingester.work()
    for (let minute = 0; minute < MINUTES_PER_REQUEST; minute++) ingester.uploadIndex()
    const { status, body } = ingester.answer(request.method ?? '', request.url ?? '')
    response.writeHead(status).end(body)
  }

  const secure = createHttpsServer(
    {
      requestCert: true,
      SNICallback: (host, done) => void certificatesOf(client, host).then((found) => done(null, found), done),
    },
    answer(true),
  )
  return listenForBoth(createHttpServer(answer(false)), secure)
}

function argsOf({ spec }: Pod): string[] {
  return spec?.containers[0]?.args ?? []
}

function hasTls({ spec }: Pod): boolean {
  return spec?.volumes?.some(({ secret }) => secret?.secretName?.endsWith('-ingester-http')) ?? false
}

/** @param host that of the ingesters' Service, after which their Secret is named */
async function certificatesOf(client: Client, host: string): Promise<SecureContext> {
  const [name = '', namespace] = host.split('.')
  const pair = decodeData((await client.get(Secret, { namespace, name }))?.data)
  const bundle = await client.get(ConfigMap, { namespace, name: name.replace(/ingester-http$/, 'ca-bundle') })
  return createSecureContext({ cert: pair['tls.crt'], key: pair['tls.key'], ca: bundle?.data?.['service-ca.crt'] })
}
