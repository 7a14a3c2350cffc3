import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterAll, expect, it } from 'vitest'
import { parseGates, readGatesFile } from './gates.ts'
import { loki } from './operator.ts'

const HOUR = 3_600_000
const folder = mkdtempSync(join(tmpdir(), 'gates-'))
afterAll(() => rmSync(folder, { recursive: true }))

function file(text) {
  const path = join(folder, 'config.yaml')
  writeFileSync(path, text)
  return path
}

const switchedOn = (gates) =>
  Object.entries(gates).flatMap(([name, value]) => {
    if (typeof value === 'object') return switchedOn(value).map((inner) => `${name}.${inner}`)
    return value === true ? [name] : []
  })

it('has the gateway and the webhooks on without a file', () => {
  expect(switchedOn(readGatesFile(undefined).gates).join(' ')).toBe(
    'lokiStackGateway lokiStackWebhook alertingRuleWebhook recordingRuleWebhook rulerConfigWebhook',
  )
})

it.each([
  ['', []],
  ['featureGates:', []],
  ['featureGates: {grpcEncryption: true, openshift: {enabled: true}}', ['grpcEncryption', 'openshift.enabled']],
])('has on only what the file %j names', (text, names) => {
  expect(switchedOn(readGatesFile(file(text)).gates)).toEqual(names)
})

it('gives certificates the shipped lifetimes, and takes others', () => {
  expect(parseGates({ builtInCertManagement: { certRefresh: '1h30m' } }).builtInCertManagement).toEqual({
    enabled: false,
    caValidity: 43_830 * HOUR,
    caRefresh: 35_064 * HOUR,
    certValidity: 2160 * HOUR,
    certRefresh: 1.5 * HOUR,
  })
})

it.each([
  [{ serviceMonitorTlsEndpoints: true }, 'needs httpEncryption'],
  [{ lokiStackAlerts: true }, 'needs serviceMonitors'],
  [{ httpEncription: true }, 'featureGates.httpEncription'],
  [{ httpEncryption: 'sure' }, 'featureGates.httpEncryption'],
  [{ tlsProfile: 'Ancient' }, 'featureGates.tlsProfile'],
  [{ builtInCertManagement: { caValidity: '5y' } }, 'builtInCertManagement.caValidity'],
  [{ builtInCertManagement: { certRefresh: '0s' } }, 'above 0'],
  [{ builtInCertManagement: { certValidity: '1h' } }, 'at most its validity'],
])('refuses %j', (gates, message) => {
  expect(() => parseGates(gates)).toThrow(message)
})

it('gives notice of what it does not act on', () => {
  const config = file(`
apiVersion: config.loki.grafana.com/v1
kind: ProjectConfig
metrics: {bindAddress: ":9999"}
featureGates: {openshift: {dashboards: true}}
`)
  expect(loki.notices(loki.settings.parse({ config }))).toEqual([
    expect.stringContaining('act on metrics'),
    expect.stringContaining('act on featureGates.openshift.dashboards'),
  ])
})

it.each([
  ['is missing', () => join(folder, 'absent.yaml'), 'ENOENT'],
  ['is a list', () => file('- a'), 'must contain a map'],
  ['is not YAML', () => file('featureGates: {'), 'line 1'],
])('names a file that %s', (_, make, cause) => {
  const config = make()
  const [{ message }] = loki.settings.safeParse({ config }).error.issues
  expect(message).toContain(config)
  expect(message).toContain(cause)
})
