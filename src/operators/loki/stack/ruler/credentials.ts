/** Keeps the credentials for Alertmanagers out of the ConfigMap that all components share, in a Secret of the ruler's. */

import { encodeData, fromSecret, type KubeObject, make, plain, Secret, type StringMap, toYaml } from 'keelson/kube'
import type { Alertmanager } from '../../api/ruler-config.ts'
import { RULER } from '../components.ts'
import { asScalar, scalarVariable } from '../config/expansion.ts'
import { RUNTIME_PATH } from '../config/locations.ts'
import { combine, hashOfValues, mounted, type PodPart, rollOn } from '../pod-parts.ts'
import type { Stack } from '../stack.ts'

const DIR = '/etc/loki/alertmanager'
const TENANTS_FILE = 'tenants.yaml'

/** Under Loki's names. The URLs count if one has a login in it. */
export function credentialsOf({ endpoints, client }: Alertmanager): StringMap {
  const all = {
    alertmanager_url: endpoints.some((url) => url.includes('@')) && endpoints.join(','),
    basic_auth_username: client?.basicAuth?.username,
    basic_auth_password: client?.basicAuth?.password,
    credentials: client?.headerAuth?.credentials,
  }
  return Object.fromEntries(Object.entries(all).flatMap(([name, value]) => (value ? [[name, value]] : [])))
}

const variableOf = (name: string): string => `RULER_${name.toUpperCase()}`

/** What stands for each credential of the ruler's own Alertmanager in the config. */
export function credentialVariables(alertmanager: Alertmanager): Record<string, unknown> {
  return Object.fromEntries(
    Object.keys(credentialsOf(alertmanager)).map((name) => [name, scalarVariable(variableOf(name))]),
  )
}

/** Undefined if there are no credentials. */
export function credentialsSecret(
  stack: Stack,
  main: Alertmanager | undefined,
  byTenant: Map<string, Alertmanager>,
): { secret: KubeObject; pod: PodPart } | undefined {
  const variables = Object.entries(main ? credentialsOf(main) : {})
  const data: StringMap = Object.fromEntries(variables.map(([name, value]) => [name, asScalar(value)]))
  const overrides = new Map<string, object>()
  for (const [tenant, own] of byTenant) {
    const { alertmanager_url, ...client } = credentialsOf(own)
    if (alertmanager_url || Object.keys(client).length > 0)
      overrides.set(tenant, { ruler_alertmanager_config: plain({ alertmanager_url, alertmanager_client: client }) })
  }
  if (overrides.size > 0) data[TENANTS_FILE] = toYaml({ overrides })
  if (Object.keys(data).length === 0) return undefined

  const metadata = stack.metadata(RULER, 'alertmanager')
  return {
    secret: make(Secret, metadata, { data: encodeData(data) }),
    pod: combine(
      { env: variables.map(([name]) => fromSecret(variableOf(name), metadata.name, name)) },
      // Loki expands no variables in its runtime file, but merges several. Of a repeated flag the last counts.
      overrides.size > 0 && {
        args: [`-runtime-config.file=${RUNTIME_PATH},${DIR}/${TENANTS_FILE}`],
        ...mounted('alertmanager', DIR, { secret: { secretName: metadata.name } }, { readOnly: true }),
      },
      rollOn('alertmanager-secret-hash', hashOfValues(data)),
    ),
  }
}
