import { startSandbox } from './sandbox.ts'

/** One sandbox for every test that leaves the operator and the webhooks as they are. */
export default async function setup(project) {
  const sandbox = await startSandbox([], { showProgress: true })
  project.provide('sandboxDir', sandbox.dir)
  return () => sandbox.stop()
}
