import { type Controller, defineController, optional } from 'keelson'
import {
  ConfigMap,
  Deployment,
  isWorkload,
  make,
  NetworkPolicy,
  PodDisruptionBudget,
  Secret,
  Service,
  ServiceAccount,
  ServiceMonitor,
} from 'keelson/kube'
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
      Deployment,
      ConfigMap,
      Secret,
      ServiceAccount,
      Service,
      PodDisruptionBudget,
      NetworkPolicy,
      optional(ServiceMonitor),
    ],
    reads: [COLLECTORS, API_ENDPOINTS, Secret, ConfigMap],

    isUnmanaged: (stored) => (stored as TargetAllocator).spec?.managementState === 'unmanaged',
    validate: ({ spec = {} }, findings) => validateSpec(spec, findings),

    async render(resource, context) {
      const allocator = forBuilders(resource, settings)
      const served = await findServed(resource, context)
      warnOfScrapeConfigs(allocator.spec, scrapeConfigs(allocator.spec, served), context.warn)
      const config = configFile(allocator.spec, served, settings)
      const tls = await serverTls(allocator, context)
      return [
        make(ConfigMap, childMetadata(allocator), { data: { [CONFIG_FILE]: config } }),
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
