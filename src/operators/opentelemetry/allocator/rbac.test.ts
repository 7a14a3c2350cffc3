import { expect, it } from 'vitest'
import { allocatorGrants } from './rbac.ts'

function resourcesOf(spec, jobs = []) {
  const grants = allocatorGrants({ metadata: { name: 'pool', namespace: 'shop' }, spec }, jobs)
  expect(grants.every(({ optional }) => optional)).toBe(true)
  return Object.fromEntries(
    grants.map(({ namespaced, rules }) => [
      namespaced ? 'here' : 'everywhere',
      rules.flatMap((rule) => rule.resources),
    ]),
  )
}

it("needs only its collector's pods for static jobs", () => {
  expect(resourcesOf({})).toEqual({ here: ['pods'] })
})

it('needs what its jobs discover', () => {
  expect(resourcesOf({}, [{ kubernetes_sd_configs: [{ role: 'service' }] }])).toEqual({
    here: ['pods'],
    everywhere: ['services'],
  })
})

it('reads monitors everywhere, and Secrets only in its own namespace', () => {
  const { here, everywhere } = resourcesOf({ prometheusCR: { enabled: true } })
  expect(here).toEqual(['secrets'])
  expect(everywhere).toEqual(
    expect.arrayContaining(['servicemonitors', 'scrapeconfigs', 'endpointslices', 'namespaces']),
  )
  expect(everywhere).not.toContain('secrets')
})

it('gets nothing cluster-wide when it is limited to namespaces', () => {
  const limited = resourcesOf({
    prometheusCR: { enabled: true, allowNamespaces: ['shop', 'bank'], secretNamespaces: ['bank'] },
  })
  expect(limited).toEqual({ here: expect.arrayContaining(['podmonitors', 'pods']) })
  expect(limited.here).not.toContain('secrets')
})
