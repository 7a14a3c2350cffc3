import { type Controller, defineController } from 'keelson'
import { ConfigMap, Deployment, Secret, Service, ServiceAccount } from 'keelson/kube'
import { OpAMPBridge } from '../api/bridge.ts'
import type { Settings } from '../settings.ts'
import { COMPANION_VERSION } from '../settings.ts'
import { bridgeChildren, selectorLabels } from './children.ts'
import { validateBridge } from './validation.ts'

export function bridgeController(settings: Settings): Controller<OpAMPBridge> {
  return defineController({
    for: OpAMPBridge,
    owns: [Deployment, ConfigMap, ServiceAccount, Service],
    reads: [Secret, ConfigMap],

    defaults: ({ spec }) => ({
      replicas: 1,
      upgradeStrategy: 'automatic' as const,
      ...spec,
      // The protocol demands it of every agent.
      capabilities: { ...spec.capabilities, ReportsStatus: true },
    }),
    validate: validateBridge,
    render: (bridge, context) => bridgeChildren(bridge, settings, context),
    status: ({ spec }) => ({ version: spec.image ? undefined : COMPANION_VERSION }),

    takeover: { adopts: selectorLabels },
  })
}
