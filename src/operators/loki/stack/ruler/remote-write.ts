import { Referenced, type RenderContext } from 'keelson'
import { fromSecret } from 'keelson/kube'
import type { RemoteWrite } from '../../api/ruler-config.ts'
import { variable } from '../config/expansion.ts'
import { combine, hashOfValues, mounted, type PodPart, rollOn } from '../pod-parts.ts'
import { inHours, relabelConfig } from './prometheus.ts'

const BEARER_DIR = '/etc/loki/remote-write'

export async function remoteWrite(
  { client, queue, refreshPeriod }: RemoteWrite,
  context: RenderContext,
): Promise<{ config: object; pod: PodPart; destinations: string[] } | undefined> {
  if (!client) return undefined
  const secret = await Referenced.read(context, {
    kind: 'Secret',
    name: client.authorizationSecretName,
    path: ['spec', 'rules'],
    reason: 'RulerSecret',
  })
  const keys = client.authorization === 'basic' ? ['username', 'password'] : ['bearer_token']
  const nameOf = (key: string): string => `RULER_REMOTE_WRITE_${key.toUpperCase()}`
  const values = secret.required(...keys)
  secret.assertOneLine(...keys)
  // Loki copies this block for each tenant, and the copy of an inline token is the text "<secret>".
  const authorization =
    client.authorization === 'basic'
      ? { basic_auth: { username: variable(nameOf('username')), password: variable(nameOf('password')) } }
      : { authorization: { type: 'Bearer', credentials_file: `${BEARER_DIR}/bearer_token` } }
  const settings = {
    name: client.name,
    url: client.url,
    remote_timeout: inHours(client.timeout),
    proxy_url: client.proxyUrl,
    follow_redirects: client.followRedirects,
    headers: client.additionalHeaders,
    ...authorization,
    write_relabel_configs: client.relabelConfigs?.map(relabelConfig),
    queue_config: queue && {
      capacity: queue.capacity,
      min_shards: queue.minShards,
      max_shards: queue.maxShards,
      max_samples_per_send: queue.maxSamplesPerSend,
      batch_send_deadline: inHours(queue.batchSendDeadline),
      min_backoff: inHours(queue.minBackOffPeriod),
      max_backoff: inHours(queue.maxBackOffPeriod),
    },
  }
  return {
    config: { enabled: true, config_refresh_period: inHours(refreshPeriod), clients: { default: settings } },
    pod: combine(
      client.authorization === 'basic'
        ? { env: keys.map((key) => fromSecret(nameOf(key), secret.name, key)) }
        : mounted('remote-write', BEARER_DIR, { secret: { secretName: secret.name } }),
      rollOn('ruler-secret-hash', hashOfValues(values)),
    ),
    destinations: [client.proxyUrl || client.url],
  }
}
