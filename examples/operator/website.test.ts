import { ConfigMap, Deployment, make, Service } from 'keelson/kube'
import { renderChildren, startSandbox } from 'keelson/testing'
import { expect, it, onTestFinished } from 'vitest'
import { Website, websites } from './website.js'

const home = (spec) => make(Website, { name: 'home' }, { spec: { pages: 'pages', ...spec } })
const pages = (data) => make(ConfigMap, { name: 'pages' }, { data })

it('names the page that is missing, with no cluster', async () => {
  const rendering = renderChildren(home(), { operators: [websites], inputs: [pages({})] })
  await expect(rendering).rejects.toThrow('spec.pages: the ConfigMap "pages" has no value for index.html')
})

it('waits for its pages, serves them, and is repaired', { timeout: 600_000 }, async () => {
  const sandbox = await startSandbox({ operators: [websites] })
  onTestFinished(sandbox.stop, 60_000)
  await expect(sandbox.apply(home({ replicas: -1 }))).rejects.toThrow('spec.replicas')

  await sandbox.apply(home())
  await sandbox.until(Website, 'home', (site) => site?.status?.conditions?.[0]?.reason === 'MissingPages')
  await sandbox.apply(pages({ 'index.html': 'Hello' }))
  expect((await sandbox.ready(Website, 'home')).status?.url).toBe('http://home.default.svc')
  expect((await sandbox.get(Deployment, 'home')).status.readyReplicas).toBe(2)

  await sandbox.delete(Service, 'home')
  await sandbox.until(Service, 'home', (service) => service !== undefined)
})
