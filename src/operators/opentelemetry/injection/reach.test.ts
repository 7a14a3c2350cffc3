import { describe, expect, it } from 'vitest'
import { collector } from '../../../../test/support/collectors.ts'
import { admit, asking, instrumentation, podOf } from './pods.fixture.ts'

const TILL = { labels: { app: 'till' } }
const selecting = (language, metadata) =>
  instrumentation({ selector: { matchLabels: TILL.labels, language } }, metadata)
const languagesOf = async (pod, options) =>
  (await admit(pod, options)).pod.metadata.annotations?.['keelson.dev/instrumented']

describe('a selector', () => {
  it('picks pods by label, and no others', async () => {
    const objects = [selecting('java')]
    expect(await languagesOf(podOf(TILL), { objects })).toBe('java')
    expect(await languagesOf(podOf({ labels: { app: 'ledger' } }), { objects })).toBeUndefined()
  })

  it("yields to the pod's annotations, and wins over the namespace's", async () => {
    const objects = [selecting('java')]
    expect(await languagesOf(podOf({ ...TILL, ...asking({ 'inject-java': 'false' }) }), { objects })).toBeUndefined()
    expect(await languagesOf(podOf({ ...TILL, ...asking({ 'inject-python': 'true' }) }), { objects })).toBe('python')
    const namespaceAnnotations = asking({ 'inject-sdk': 'true' }).annotations
    expect(await languagesOf(podOf(TILL), { objects, namespaceAnnotations })).toBe('java')
  })

  it('reaches another namespace only with its consent', async () => {
    const objects = [selecting('java', { namespace: 'platform' })]
    expect(await languagesOf(podOf(TILL), { objects })).toBeUndefined()
    const namespaceAnnotations = { 'keelson.dev/injection-from': 'bank, platform' }
    expect(await languagesOf(podOf(TILL), { objects, namespaceAnnotations })).toBe('java')
  })

  it('counts only once admission has checked its author', async () => {
    expect(await languagesOf(podOf(TILL), { objects: [selecting('java')], unapproved: ['agents'] })).toBeUndefined()
  })

  it('loses to one that comes first by name, and says so', async () => {
    const objects = [selecting('python', { name: 'b' }), selecting('java', { name: 'a' })]
    const { pod, warnings } = await admit(podOf(TILL), { objects })
    expect(pod.metadata.annotations['keelson.dev/instrumented']).toBe('java')
    expect(warnings).toEqual(['Skipped the Instrumentation shop/b: the selector of shop/a picks this pod first'])
  })

  it('gives a sidecar too', async () => {
    const objects = [collector({ mode: 'sidecar', selector: { matchLabels: TILL.labels } })]
    expect((await admit(podOf(TILL), { objects })).container('otc-container')).toBeDefined()
  })
})

it("injects the pod's language in place of its namespace's (O13)", async () => {
  const namespaceAnnotations = asking({ 'inject-sdk': 'true' }).annotations
  const { env, warnings } = await admit(podOf(asking({ 'inject-java': 'true' })), { namespaceAnnotations })
  expect([env().JAVA_TOOL_OPTIONS, warnings]).toEqual([expect.stringContaining('-javaagent'), []])
})

it("stamps a pod with an effect that another language's settings leave alone", async () => {
  const stampWith = async (spec) => {
    const { pod } = await admit(podOf(asking({ 'inject-java': 'true' })), { objects: [instrumentation(spec)] })
    return /^java=Instrumentation\/shop\/agents@\w+\.(\w+)$/.exec(
      pod.metadata.annotations['keelson.dev/injected-from'],
    )[1]
  }
  expect(await stampWith({ python: { image: 'other' }, rollout: { maxConcurrent: 3 } })).toBe(await stampWith({}))
  expect(await stampWith({ java: { image: 'other' } })).not.toBe(await stampWith({}))
})
