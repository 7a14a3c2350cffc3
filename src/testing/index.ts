/** `keelson/testing`: an operator under test, with a real control plane or with none. */
export { type CheckOptions, checkController } from './check/check.ts'
export type { OperatorUnderTest } from './operators.ts'
export { type Reconciled, type ReconcileOfflineOptions, reconcileOffline } from './reconcile.ts'
export { type RenderOptions, renderChildren } from './render.ts'
export { startSandbox, type TestSandbox, type TestSandboxOptions } from './sandbox.ts'
