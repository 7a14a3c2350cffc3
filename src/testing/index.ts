/** `keelson/testing`: an operator under test, with a real control plane or with none. */
export type { OperatorUnderTest } from './operators.ts'
export { type RenderOptions, renderChildren } from './render.ts'
export { startSandbox, type TestSandbox, type TestSandboxOptions } from './sandbox.ts'
