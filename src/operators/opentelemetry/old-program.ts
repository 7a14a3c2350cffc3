/** The Go operator's settings that Keelson has under another name, or not at all. */
import type { OldProgram } from 'keelson/advanced'

const FALLBACK_GATE = 'operator.targetallocator.fallbackstrategy'
/** Keelson always behaves as if these were on. */
const STANDING_GATES = ['operator.golang.flags', 'operator.collector.usedefaulttelemetryshape']

const needless = (): string[] => []
const onlyIf = (usual: string) => (value: string) => (value === usual ? [] : undefined)

function fromGate(gate: string): string[] | undefined {
  const name = gate.replace(/^\+/, '')
  if (name === FALLBACK_GATE) return ['--target-allocator-fallback']
  return name === `-${FALLBACK_GATE}` || STANDING_GATES.includes(name) ? [] : undefined
}

export const OLD_PROGRAM: OldProgram = {
  names: ['opentelemetry-operator'],
  defaults: ['--enable-nginx-instrumentation=false'],
  lists: ['feature-gates', 'FEATURE_GATES'],
  equals: {
    FEATURE_GATES: fromGate,
    'create-rbac-permissions': needless,
    IGNORE_MISSING_COLLECTOR_CRDS: needless,
    ENABLE_WEBHOOKS: onlyIf('true'),
    ENABLE_CR_METRICS: onlyIf('false'),
    CREATE_SM_OPERATOR_METRICS: onlyIf('false'),
    OPENSHIFT_CREATE_DASHBOARD: onlyIf('false'),
    TLS_CLUSTER_PROFILE: onlyIf('false'),
    TLS_CONFIGURE_OPERANDS: onlyIf('false'),
    TLS_MIN_VERSION: onlyIf('VersionTLS12'),
    TLS_CIPHER_SUITES: onlyIf(''),
    WEBHOOK_PORT: onlyIf('9443'),
  },
}
