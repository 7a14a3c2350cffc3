import { randomBytes } from 'node:crypto'
import { InvalidInput, type RenderContext } from 'keelson'
import { decodeData, dig, parseYaml, Secret, type StringMap } from 'keelson/kube'
import { CLUSTER, ClusterDns } from '../../api/openshift.ts'
import { GATEWAY, PORTS } from '../components.ts'
import type { Stack } from '../stack.ts'

export const TENANTS_FILE = 'tenants.yaml'

/** The two spellings of a log's namespace, by which the gateway decides who may see it. */
export const NAMESPACE_LABELS = ['kubernetes_namespace_name', 'k8s_namespace_name']

export function openShiftTenantNames({ tenants }: Stack): string[] {
  return tenants?.mode === 'openshift-network' ? ['network'] : ['application', 'infrastructure', 'audit']
}

/** The entries of `tenants.yaml`. Each keeps its cookie secret, or every signed-in user would be signed out. */
export async function openShiftTenants(stack: Stack, context: RenderContext): Promise<object[]> {
  const host = `${stack.name}-${stack.namespace}.apps.${await baseDomain(context)}`
  const earlier = tenantsIn(decodeData((await context.current(Secret, stack.child(GATEWAY)))?.data)[TENANTS_FILE])
  const entries = openShiftTenantNames(stack).map(async (name) => {
    const kept = dig(
      earlier.find((tenant) => dig(tenant, 'name') === name),
      'openshift',
      'cookieSecret',
    )
    const cookieSecret = kept ?? (await context.generate(() => randomBytes(16).toString('hex'), '<generated>'))
    return {
      name,
      id: name,
      openshift: {
        serviceAccount: stack.child(GATEWAY),
        redirectURL: `https://${host}/openshift/${name}/callback`,
        cookieSecret,
      },
      opa: { url: `http://localhost:${PORTS.opa}/v1/data/lokistack/allow`, withAccessToken: true },
    }
  })
  return Promise.all(entries)
}

function tenantsIn(file = ''): unknown[] {
  try {
    return [...(dig(parseYaml(file), 'tenants') as unknown[])]
  } catch {
    return []
  }
}

async function baseDomain(context: RenderContext): Promise<string> {
  const domain = (await context.get(ClusterDns, CLUSTER))?.spec?.baseDomain || context.assume('base-domain.invalid')
  if (typeof domain === 'string' && domain) return domain
  const message =
    'needs OpenShift, and this cluster has no DNS object with a base domain. Elsewhere, use mode static, dynamic or passthrough'
  throw new InvalidInput('MissingGatewayOpenShiftBaseDomain', { path: ['spec', 'tenants', 'mode'], message })
}

/** Lets OpenShift's OAuth server send users back to the gateway's Route. */
export function redirectAnnotations(stack: Stack): StringMap {
  const reference = JSON.stringify({
    kind: 'OAuthRedirectReference',
    apiVersion: 'v1',
    reference: { kind: 'Route', name: stack.name },
  })
  return Object.fromEntries(
    openShiftTenantNames(stack).map((tenant) => [
      `serviceaccounts.openshift.io/oauth-redirectreference.${tenant}`,
      reference,
    ]),
  )
}
