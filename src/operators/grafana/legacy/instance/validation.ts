import type { Findings } from 'keelson'
import { validateConfig } from '../../instance/validation.ts'
import type { LegacyGrafana } from '../api/grafana.ts'
import { legacyBlueprint } from './children.ts'

export function validateLegacyInstance(grafana: LegacyGrafana, findings: Findings): void {
  const { ingress = {} } = grafana.spec
  validateConfig(legacyBlueprint(grafana, false).spec, findings)
  const choices = {
    pathType: ['ImplementationSpecific', 'Prefix', 'Exact'],
    termination: ['edge', 'reencrypt', 'passthrough'],
  }
  for (const field of ['pathType', 'termination'] as const) {
    const [given, known] = [ingress[field], choices[field]]
    if (given && !known.includes(given))
      findings.warn(['spec', 'ingress', field], `is none of ${known.join(', ')}, and is taken as ${known[0]}`)
  }
}
