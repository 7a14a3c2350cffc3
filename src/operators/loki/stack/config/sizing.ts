import { parseQuantity } from 'keelson/kube'
import type { Component } from '../components.ts'
import type { Stack } from '../stack.ts'

export const MIB = 2 ** 20

export const MAX_MESSAGE_BYTES = 100 * MIB

export const EMBEDDED_CACHE = { embedded_cache: { enabled: true, max_size_mb: 500 } }

export function requested(stack: Stack, component: Component, resource: 'cpu' | 'memory'): number {
  return parseQuantity(stack.resources(component).requests?.[resource] ?? 0) ?? 0
}
