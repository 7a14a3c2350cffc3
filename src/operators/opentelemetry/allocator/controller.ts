import * as kinds from '../../../kube/kinds.ts'
import { isWorkload } from '../../../kube/workloads.ts'
import { type Controller, defineController } from '../../../runtime/controller.ts'
import { optional } from '../../../runtime/watched-kinds.ts'
import { TargetAllocator } from '../api/allocator.ts'
import { COMPANION_VERSION } from '../companion-settings.ts'
import type { Settings } from '../settings.ts'
import { neededRights, serviceAccount } from './account.ts'
import { serverTls } from './certificates.ts'
import { COLLECTORS, findServed } from './collector.ts'
import { CONFIG_FILE, configFile, scrapeConfigs } from './config.ts'
import { CONTAINER_NAME, deployment } from './deployment.ts'
import { childMetadata, forBuilders, ownLabels } from './metadata.ts'
import { API_ENDPOINTS, disruptionBudget, networkPolicy } from './policies.ts'
import { service, serviceMonitor } from './service.ts'
import { validateSpec, warnOfScrapeConfigs } from './validation.ts'

export function allocatorController(settings: Settings): Controller<TargetAllocator> {
  return defineController<TargetAllocator>({
    for: TargetAllocator,
    owns: [
      kinds.Deployment,
      kinds.ConfigMap,
      kinds.Secret,
      kinds.ServiceAccount,
      kinds.Service,
      kinds.PodDisruptionBudget,
      kinds.NetworkPolicy,
      optional(kinds.ServiceMonitor),
    ],
    reads: [COLLECTORS, API_ENDPOINTS, kinds.Secret, kinds.ConfigMap],

    isUnmanaged: (stored) => (stored as TargetAllocator).spec?.managementState === 'unmanaged',
    validate: ({ spec = {} }, findings) => validateSpec(spec, findings),

    async render(resource, context) {
      const allocator = forBuilders(resource, settings)
      const served = await findServed(resource, context)
      warnOfScrapeConfigs(allocator.spec, scrapeConfigs(allocator.spec, served), context.warn)
      const config = configFile(allocator.spec, served, settings)
      const tls = await serverTls(allocator, context)
      return [
        kinds.make(kinds.ConfigMap, childMetadata(allocator), { data: { [CONFIG_FILE]: config } }),
        ...(tls?.secrets ?? []),
        serviceAccount(allocator, context),
        deployment(allocator, config, settings, tls?.files),
        service(allocator),
        disruptionBudget(allocator),
        await networkPolicy(allocator, context),
        serviceMonitor(allocator),
      ]
    },

    status({ spec }, { children }) {
      const containers = children.find(isWorkload)?.spec?.template.spec?.containers
      return {
        version: spec?.image ? undefined : COMPANION_VERSION,
        image: containers?.find(({ name }) => name === CONTAINER_NAME)?.image,
      }
    },

    rights: { needs: neededRights },
    takeover: { adopts: ownLabels },
  })
}
