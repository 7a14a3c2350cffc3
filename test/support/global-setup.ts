import { startSandbox } from './sandbox.ts'

/** One sandbox for every test that leaves the operator and the webhooks as they are. */
export default async function setup(project) {
  // One that is running already saves its start while a test is being written.
  if (process.env.SANDBOX_DIR) return project.provide('sandboxDir', process.env.SANDBOX_DIR)
  const sandbox = await startSandbox([], { showProgress: true })
  project.provide('sandboxDir', sandbox.dir)
  return () => sandbox.stop()
}
