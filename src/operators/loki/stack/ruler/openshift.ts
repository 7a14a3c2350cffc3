import type { RenderContext } from 'keelson'
import { Service } from 'keelson/kube'
import type { Alertmanager } from '../../api/ruler-config.ts'
import { DEFAULT_CA_KEY } from '../ca.ts'
import { RULER } from '../components.ts'
import { combine, mounted, type PodPart } from '../pod-parts.ts'
import type { Stack } from '../stack.ts'

const PLATFORM_CA_DIR = '/var/run/ca/alertmanager'

const PLATFORM_CA_FILE = `${PLATFORM_CA_DIR}/${DEFAULT_CA_KEY}`

const ACCOUNT_TOKEN_FILE = '/var/run/secrets/kubernetes.io/serviceaccount/token'

export const PLATFORM_MONITORING = 'openshift-monitoring'

export const USER_MONITORING = 'openshift-user-workload-monitoring'

/** OpenShift's own Alertmanagers, where it runs them. Applications' alerts go to the one for user workloads. */
export async function platformAlertmanagers(
  { settings }: Stack,
  context: RenderContext,
): Promise<{ main?: Alertmanager; application?: Alertmanager }> {
  const discovered = async (namespace: string): Promise<Alertmanager | undefined> =>
    (await context.get(Service, 'alertmanager-operated', namespace)) && {
      endpoints: [`https://_web._tcp.alertmanager-operated.${namespace}.svc`],
      enableV2: true,
      discovery: { enableSRV: true, refreshInterval: '1m' },
    }
  const application = await discovered(USER_MONITORING)
  const client = {
    tls: {
      caPath: PLATFORM_CA_FILE,
      serverName: `alertmanager-user-workload.${USER_MONITORING}.svc.${settings.clusterDomain}`,
    },
    headerAuth: { type: 'Bearer', credentialsFile: ACCOUNT_TOKEN_FILE },
  }
  return { main: await discovered(PLATFORM_MONITORING), application: application && { ...application, client } }
}

/** @param isDefault false when the RulerConfig names another Alertmanager, which must not be sent the ruler's token */
export function platformClient(stack: Stack, isDefault: boolean): PodPart {
  const bundle = stack.child(RULER, 'ca-bundle')
  const args = [
    `-ruler.alertmanager-client.tls-ca-path=${PLATFORM_CA_FILE}`,
    `-ruler.alertmanager-client.tls-server-name=alertmanager-main.${PLATFORM_MONITORING}.svc.${stack.settings.clusterDomain}`,
    `-ruler.alertmanager-client.credentials-file=${ACCOUNT_TOKEN_FILE}`,
  ]
  return combine(
    mounted(bundle, PLATFORM_CA_DIR, { configMap: { name: bundle, defaultMode: 0o644 } }, { readOnly: true }),
    isDefault && { args },
  )
}
