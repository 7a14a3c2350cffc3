import { Referenced, type RenderContext } from 'keelson'
import { ConfigMap, encodeData, type KubeObject, make, Secret, toYaml } from 'keelson/kube'
import type { Authentication, Tenants } from '../../api/tenants.ts'
import { readCa } from '../ca.ts'
import { GATEWAY } from '../components.ts'
import { combine, mounted, type PodPart, rollOn, sha1, volumeName } from '../pod-parts.ts'
import type { Stack } from '../stack.ts'
import { openShiftTenants, TENANTS_FILE } from './openshift.ts'

const DIR = '/etc/lokistack-gateway'
const RBAC_FILE = 'rbac.yaml'
const POLICY_FILE = 'lokistack-gateway.rego'

/** Mode static: a request passes if a role that is bound to its user, or to one of their groups, covers it. */
const POLICY = `package lokistack

import future.keywords

default allow := false

allow if {
	some role in data.roles
	role.name in held_roles
	input.tenant in role.tenants
	input.resource in role.resources
	input.permission in role.permissions
}

held_roles contains name if {
	some binding in data.roleBindings
	some subject in binding.subjects
	is_caller(subject)
	some name in binding.roles
}

is_caller(subject) if subject == {"kind": "user", "name": input.subject}

is_caller(subject) if {
	subject.kind == "group"
	subject.name in input.groups
}
`

/** The gateway's three files, for every mode but passthrough. */
export async function tenantFiles(
  stack: Stack,
  tenants: Tenants,
  context: RenderContext,
): Promise<{ children: KubeObject[]; pod: PodPart }> {
  const { roles, roleBindings, opa } = tenants.authorization ?? {}
  const decidedBy = opa
    ? { url: opa.url }
    : { query: 'data.lokistack.allow', paths: [`${DIR}/${RBAC_FILE}`, `${DIR}/${POLICY_FILE}`] }
  const listed = []
  for (const [index, tenant] of (tenants.authentication ?? []).entries())
    listed.push(await readTenant(stack, tenant, index, context))
  const entries = stack.hasOpenShiftTenants
    ? await openShiftTenants(stack, context)
    : listed.map(({ entry }) => ({ ...entry, opa: decidedBy }))

  const tenantsText = toYaml({ tenants: entries })
  const files = {
    [RBAC_FILE]: roles ? toYaml({ roles, roleBindings }) : '',
    [POLICY_FILE]: tenants.mode === 'static' ? POLICY : '',
  }
  const name = stack.child(GATEWAY)
  const mount = (volume: string, subPath: string, source: object): PodPart =>
    mounted(volume, `${DIR}/${subPath}`, source, { subPath, readOnly: true })
  return {
    children: [
      make(ConfigMap, { name, labels: stack.labels() }, { binaryData: encodeData(files) }),
      make(Secret, stack.metadata(GATEWAY), { type: 'Opaque', stringData: { [TENANTS_FILE]: tenantsText } }),
    ],
    pod: combine(
      { args: [`--rbac.config=${DIR}/${RBAC_FILE}`, `--tenants.config=${DIR}/${TENANTS_FILE}`] },
      mount('rbac', RBAC_FILE, { configMap: { name } }),
      mount('tenants', TENANTS_FILE, { secret: { secretName: name } }),
      mount('lokistack-gateway', POLICY_FILE, { configMap: { name } }),
      ...listed.map(({ pod }) => pod),
      // A file that is mounted by subPath never changes in a running pod, and the CAs are read only at the start.
      rollOn('config-hash', sha1(tenantsText, ...Object.values(files), ...listed.map(({ pem }) => pem))),
    ),
  }
}

async function readTenant(
  stack: Stack,
  { tenantName, tenantId, oidc, mTLS }: Authentication,
  index: number,
  context: RenderContext,
): Promise<{ entry: object; pod?: PodPart; pem: string }> {
  const at = ['spec', 'tenants', 'authentication', index]
  const secret =
    oidc &&
    (await Referenced.read(context, {
      kind: 'Secret',
      name: oidc.secret.name,
      path: [...at, 'oidc', 'secret', 'name'],
      reason: 'GatewayTenantSecret',
    }))
  const client = secret && { ...secret.required('clientID'), clientSecret: secret.optional('clientSecret') }

  const reference = oidc ? oidc.issuerCA : mTLS?.ca
  const ca =
    reference &&
    (await readCa(
      context,
      reference,
      [...at, ...(oidc ? ['oidc', 'issuerCA'] : ['mTLS', 'ca'])],
      'GatewayTenantConfigMap',
    ))
  const dir = `/var/run/tenants-ca/${tenantName}`
  const volume = volumeName(`${tenantName}-ca-bundle`, [stack.child('ca-bundle'), stack.child(GATEWAY, 'ca-bundle')])
  const caPath = ca && `${dir}/${ca.key}`
  const { secret: _secret, issuerCA: _ca, ...issuer } = oidc ?? {}
  return {
    entry: {
      name: tenantName,
      id: tenantId,
      ...(oidc ? { oidc: { ...client, ...issuer, issuerCAPath: caPath } } : { mTLS: { caPath } }),
    },
    pod: reference && mounted(volume, dir, { configMap: { name: reference.caName } }),
    pem: ca?.pem ?? '',
  }
}
