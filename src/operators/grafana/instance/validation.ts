import type { Findings } from 'keelson'
import type { Grafana, GrafanaSpec } from '../api/grafana.ts'
import { overrides } from '../api/overrides.ts'
import { childNames } from './blueprint.ts'
import { configuredIngresses } from './ingress.ts'
import { httpPort, PATHS } from './server.ts'
import { isAtLeast, numberOf } from './version.ts'

/** A Service's name is a DNS label, and the longest suffix that we give one is `-alerting`. */
const MAX_NAME_LENGTH = 63 - childNames('').alerting.length

export function validateInstance({ metadata, spec }: Grafana, findings: Findings): void {
  if (spec.jsonnet) findings.warn(['spec', 'jsonnet'], 'has no effect')
  if (spec.external) {
    const given = [...Object.keys(overrides), 'version', 'plugins'].filter((field) => Object.hasOwn(spec, field))
    for (const field of given) findings.warn(['spec', field], 'has no effect on an external Grafana')
    if (!URL.canParse(spec.external.url)) findings.reject(['spec', 'external', 'url'], 'is not a URL')
    return
  }
  if (metadata.name.length > MAX_NAME_LENGTH || !/^[a-z][^.]*$/.test(metadata.name)) {
    const rule = `at most ${MAX_NAME_LENGTH} characters with no dot and a letter first`
    findings.reject(['metadata', 'name'], `must be ${rule}, since Services are named after it`)
  }
  if (/\s/.test(spec.version ?? '')) findings.reject(['spec', 'version'], 'must be a tag or an image, with no space')
  if (spec.route && !spec.route.spec)
    findings.warn(['spec', 'route'], 'makes no Route without a spec. For the default one, write spec: {}')
  if (spec.client?.preferIngress && configuredIngresses(spec).length === 0)
    findings.warn(['spec', 'client', 'preferIngress'], 'has no effect without ingress, route or httpRoute')
  validateConfig(spec, findings)
}

/** With no version, it is the default one. */
export function hasRemovedAlerting({ config, version }: GrafanaSpec): boolean {
  const isOn = /^(1|t|true|y|yes|on)$/i.test(config?.alerting?.enabled?.trim() ?? '')
  return isOn && (!version || version === 'latest' || isAtLeast(numberOf(version) ?? '', '11.0.0'))
}

export function validateConfig(spec: GrafanaSpec, findings: Findings): void {
  const { server, paths } = spec.config ?? {}
  const at = ['spec', 'config']
  if (hasRemovedAlerting(spec))
    findings.reject([...at, 'alerting', 'enabled'], 'keeps Grafana 11 and later from starting. Remove it')
  const port = httpPort(spec)
  if (port < 1 || port > 65_535) findings.reject([...at, 'server', 'http_port'], 'must be from 1 to 65535')
  else if (server?.http_port && Number(server.http_port) !== port)
    findings.warn([...at, 'server', 'http_port'], `is not a number, so the Service and the probe use ${port}`)
  if (server?.protocol?.trim() === 'socket')
    findings.warn([...at, 'server', 'protocol'], `is socket, so something else in the pod has to serve port ${port}`)
  for (const [key, fixed] of Object.entries(PATHS)) {
    if (paths?.[key] && paths[key] !== fixed) findings.warn([...at, 'paths', key], `has no effect: it is ${fixed}`)
  }
}
