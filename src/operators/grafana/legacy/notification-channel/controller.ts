import { defineController } from 'keelson'
import { MIGRATING } from '../migration/kinds.ts'
import { LEGACY_OPTIONS, phaseOf } from '../status.ts'

export const legacyChannelController = defineController({
  ...LEGACY_OPTIONS,
  for: MIGRATING.notificationChannel,

  validate: (_, { reject }) =>
    reject(
      [],
      'notification channels are not supported, since Grafana has had no API for them from version 11 on. ' +
        'One that exists in Grafana is left as it is. Use a GrafanaContactPoint',
      'Unsupported',
    ),
  // The CRD of version 4 demands every field.
  status: ({ status }, result) => ({ uid: '', id: 0, hash: '', ...status, ...phaseOf(result) }),
})
