import { startSandbox } from './sandbox.ts'

/** One sandbox for every test that leaves the operator and the webhooks as they are. */
export default async function setup(project) {
  // For every Go program that the tests start. With Go's default, the API servers spend much of their time on garbage.
  process.env.GOGC = '300'
  // One that is running already saves its start while a test is being written.
  if (process.env.SANDBOX_DIR) return project.provide('sandboxDir', process.env.SANDBOX_DIR)
  const sandbox = await startSandbox([], { showProgress: true })
  project.provide('sandboxDir', sandbox.dir)
  return () => sandbox.stop()
}
