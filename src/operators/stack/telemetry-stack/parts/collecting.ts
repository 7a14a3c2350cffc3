/** What the collector and the agent have in common. */

const MIB = 2 ** 20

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

/**
 * For an exporter of logs. It batches in its own queue, since the batch processor would hide a full one from the sender.
 * A batch stays well below the smallest burst that Loki allows, above which it would be refused for ever.
 */
export function patientDelivery(queue: object = {}): object {
  return {
    retry_on_failure: { max_elapsed_time: '0s' },
    sending_queue: {
      sizer: 'bytes',
      queue_size: 64 * MIB,
      batch: { sizer: 'bytes', flush_timeout: '1s', min_size: MIB / 4, max_size: MIB },
      ...queue,
    },
  }
}
