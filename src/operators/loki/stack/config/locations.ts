import { type Component, PORTS } from '../components.ts'
import type { Stack } from '../stack.ts'

export const VOLUME_DIRS = { storage: '/tmp/loki', wal: '/tmp/wal', rules: '/tmp/rules' }

export const CONFIG_DIR = '/etc/loki/config'
export const RUNTIME_FILE = 'runtime-config.yaml'
export const RUNTIME_PATH = `${CONFIG_DIR}/${RUNTIME_FILE}`

export function httpUrl(stack: Stack, component: Component): string {
  return `${stack.gates.httpEncryption ? 'https' : 'http'}://${stack.host(component, 'http')}:${PORTS.http}`
}

export function grpcAddress(stack: Stack, component: Component): string {
  return `${stack.host(component, 'grpc')}:${PORTS.grpc}`
}
