import type { IContainerPort } from 'kubernetes-models/v1'
import type { AllocatorSpec } from '../api/allocator.ts'
import { containerPort } from '../pods.ts'

export const HTTP_PORT = 8080
export const HTTPS_PORT = 8443

export function containerPorts({ ports = [], mtls }: AllocatorSpec): IContainerPort[] {
  return [
    { name: 'http', containerPort: HTTP_PORT, protocol: 'TCP' },
    ...ports.map(containerPort),
    ...(mtls?.enabled ? [{ name: 'https', containerPort: HTTPS_PORT, protocol: 'TCP' as const }] : []),
  ]
}
