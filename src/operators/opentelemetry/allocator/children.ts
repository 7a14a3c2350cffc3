import type { RenderContext } from 'keelson'
import type { KubeObject } from 'keelson/kube'
import { ConfigMap, make } from 'keelson/kube'
import type { TargetAllocator } from '../api/allocator.ts'
import { rolling } from '../pods.ts'
import type { Settings } from '../settings.ts'
import { serverTls } from './certificates.ts'
import { findServed } from './collector.ts'
import { CONFIG_FILE, configFile, scrapeConfigs } from './config.ts'
import { deployment } from './deployment.ts'
import { childMetadata, forBuilders } from './metadata.ts'
import { disruptionBudget, networkPolicy } from './policies.ts'
import { roles, serviceAccount } from './rbac.ts'
import { service, serviceMonitor } from './service.ts'
import { warnOfScrapeConfigs } from './validation.ts'

export async function allocatorChildren(
  resource: TargetAllocator,
  settings: Settings,
  context: RenderContext,
): Promise<(KubeObject | undefined)[]> {
  const allocator = forBuilders(resource, settings)
  const served = await findServed(resource, settings, context)
  warnOfScrapeConfigs(allocator.spec, scrapeConfigs(allocator.spec, served), context.warn)
  const config = configFile(allocator.spec, served, settings)
  const tls = await serverTls(allocator, context)
  return [
    make(ConfigMap, childMetadata(allocator), { data: { [CONFIG_FILE]: config } }),
    ...(tls?.secrets ?? []),
    serviceAccount(allocator, context),
    ...(await roles(resource, allocator, context)),
    await rolling(deployment(allocator, config, settings, tls?.files), tls?.files.volumes, context),
    service(allocator),
    disruptionBudget(allocator),
    await networkPolicy(allocator, context),
    serviceMonitor(allocator),
  ]
}
