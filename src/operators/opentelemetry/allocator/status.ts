import type { Result, StatusFields } from 'keelson'
import { isWorkload } from 'keelson/kube'
import type { TargetAllocator } from '../api/allocator.ts'
import { COMPANION_VERSION } from '../settings.ts'
import { CONTAINER_NAME } from './deployment.ts'

export function allocatorStatus({ spec }: TargetAllocator, { children }: Result): StatusFields<TargetAllocator> {
  const containers = children.find(isWorkload)?.spec?.template.spec?.containers
  return {
    version: spec?.image ? undefined : COMPANION_VERSION,
    image: containers?.find(({ name }) => name === CONTAINER_NAME)?.image,
  }
}
