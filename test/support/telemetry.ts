import { expect } from 'vitest'
import { controllersFor } from '../../src/cli/flags.ts'
import { renderOffline, withDescendants } from '../../src/inspect/offline.ts'
import { OPERATORS } from '../../src/operators/index.ts'
import { TelemetryStack } from '../../src/operators/stack/api/telemetry-stack.ts'
import { formatProblem } from '../../src/runtime/controller/problems.ts'

/** The host is a Service's bare name, so each namespace has a bucket of its own. */
export const BUCKET = {
  metadata: { name: 'bucket' },
  stringData: { endpoint: 'http://store:9000', bucketnames: 'logs', access_key_id: 'id', access_key_secret: 'key' },
}

export function telemetryStack(spec = {}, metadata = {}) {
  return {
    apiVersion: TelemetryStack.apiVersion,
    kind: TelemetryStack.kind,
    metadata: { name: 'shop', ...metadata },
    spec: {
      size: '1x.demo',
      storageClassName: 'standard',
      storage: { secret: { name: 'bucket', type: 's3' } },
      ...spec,
    },
  }
}

export function telemetryController(flags = {}) {
  const operator = OPERATORS.find(({ name }) => name === 'stack')
  return operator.controllers(operator.settings.parse(flags))[0]
}

/** Renders a stack named `shop` in the namespace `obs`, with no cluster. */
export async function renderTelemetry(spec = {}, { metadata, flags, others, now } = {}) {
  const stack = telemetryStack(spec, { namespace: 'obs', ...metadata })
  const { children, warnings, mistakes } = await renderOffline(telemetryController(flags), stack, others, now)
  return {
    children,
    names: children.map(({ kind, metadata }) => `${kind} ${metadata.name}`),
    child: (kind, name) => children.find((one) => one.kind === kind && (!name || one.metadata.name === name)),
    warnings: warnings.map(formatProblem),
    mistakes: mistakes.map(formatProblem),
  }
}

/** All that is made of a stack, down to the workloads. It gives those of a kind, or of a kind and a name. */
export async function descendants(spec, flags = {}, name = 'shop') {
  const stack = telemetryStack(spec, { name, namespace: 'obs' })
  const others = [{ apiVersion: 'v1', kind: 'Secret', ...BUCKET, metadata: { name: 'bucket', namespace: 'obs' } }]
  const own = await renderOffline(telemetryController(flags), stack, others)
  const { children, mistakes } = await withDescendants(stack, own, controllersFor(OPERATORS, flags), others)
  expect(mistakes).toEqual([])
  return (kind, childName) =>
    children.filter((child) => child.kind === kind && (!childName || child.metadata.name === childName))
}

export function tenant(name, more) {
  return { name, namespaceSelector: { matchLabels: { team: name } }, ...more }
}
