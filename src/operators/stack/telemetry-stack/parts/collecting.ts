/** What the collector has in common with its carriers: the agent, and the collector of Events. */
import { fromSecret } from 'keelson/kube'
import type { TelemetryStack } from '../../api/telemetry-stack.ts'
import { tokenSecret } from '../credentials.ts'

export const MIB = 2 ** 20

export const TENANT_HEADER = 'X-Scope-OrgID'
export const TOKEN_HEADER = 'X-Keelson-Token'
const TOKEN_VARIABLE = 'KEELSON_TOKEN'
export const TOKEN = `\${env:${TOKEN_VARIABLE}}`

export const MEMORY_LIMITER = { check_interval: '1s', limit_percentage: 80, spike_limit_percentage: 20 }

export const HEALTH_CHECK = { endpoint: '0.0.0.0:13133' }

/** The limiter goes by the memory limit. */
export const RESOURCES = { requests: { cpu: '100m', memory: '128Mi' }, limits: { memory: '512Mi' } }

export const CONFINED = {
  allowPrivilegeEscalation: false,
  readOnlyRootFilesystem: true,
  capabilities: { drop: ['ALL'] },
  seccompProfile: { type: 'RuntimeDefault' },
}

/** A pod without an owner would be a service of its own, and so a stream, until the tenant had no stream left. */
export const STEADY_SERVICE = {
  error_mode: 'ignore',
  log_statements: [
    `set(${attribute('service.name')}, ${attribute('k8s.container.name')}) where ${attribute('k8s.container.name')} != nil and ` +
      `(${attribute('service.name')} == ${attribute('k8s.pod.name')} or ${attribute('service.name')} == ${attribute('k8s.job.name')})`,
  ],
}

/** A batch stays well below the smallest burst that Loki allows, above which it would be refused for ever. */
const BATCH = { sizer: 'bytes', flush_timeout: '1s', max_size: MIB }

/**
 * For an exporter that keeps lines until they are taken. It batches in its own queue, since the batch processor would
 * hide a full one from the receiver.
 */
export function patientDelivery(queue: object = {}): object {
  return {
    // Longer than the collector tries.
    timeout: '60s',
    retry_on_failure: { max_elapsed_time: '0s' },
    sending_queue: { sizer: 'bytes', queue_size: 64 * MIB, batch: { ...BATCH, min_size: MIB / 4 }, ...queue },
  }
}

/** For an exporter that tries once, and gives the sender the answer of the next hop. */
export const RELAY = { timeout: '20s', retry_on_failure: { enabled: false }, sending_queue: { enabled: false } }

/**
 * For an exporter that has the sender wait for the outcome. It tries for longer than an SDK waits. A sender by gRPC then
 * meets its own deadline, after which it retries, and not Loki's 429, which it would take as final.
 */
export function directDelivery(queueMib = 64, batch: object = {}): object {
  return {
    timeout: '25s',
    retry_on_failure: { initial_interval: '1s', max_interval: '3s', max_elapsed_time: '20s' },
    sending_queue: {
      wait_for_result: true,
      num_consumers: queueMib,
      sizer: 'bytes',
      queue_size: queueMib * MIB,
      batch: { ...BATCH, min_size: 0, ...batch },
    },
  }
}

export function tokenVariable(stack: TelemetryStack): object {
  const { name, key } = tokenSecret(stack)
  return fromSecret(TOKEN_VARIABLE, name, key)
}

/** The collector would take a single dollar sign for a variable or a file. */
export function literal(text: string): string {
  return text.split('$').join('$$')
}

/** A string in the collector's language, OTTL. */
export function quoted(text: string): string {
  return literal(JSON.stringify(text))
}

export function attribute(name: string): string {
  return `resource.attributes[${quoted(name)}]`
}
