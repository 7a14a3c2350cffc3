import { generateKeyPairSync } from 'node:crypto'
import { text } from 'node:stream/consumers'
import getPort from 'get-port'
import { OPERATOR_ACCOUNT, OPERATOR_NAMESPACE } from '../install/installation.ts'
import { Client } from '../kube/client.ts'
import { ServiceAccount } from '../kube/kinds.ts'
import { kubeconfigConnection } from '../kube/kubeconfig.ts'
import { toYaml } from '../kube/yaml.ts'
import { createCa, issueCertificate } from '../runtime/certificates/pki.ts'
import type { SandboxDirectory } from './directory.ts'
import type { ProcessGroup } from './processes.ts'
import type { Programs } from './programs.ts'
import { waitFor } from './wait.ts'

export const LOOPBACK = '127.0.0.1'
const CERTIFICATE_DAYS = 365

export interface SandboxContext {
  dir: SandboxDirectory
  programs: Programs
  processes: ProcessGroup
  signal: AbortSignal
}

export interface ControlPlane {
  admin: Client
  /** Its path. */
  adminKubeconfig: string
  kubeconfigFor(user: object, namespace: string): string
}

const AUDIT_POLICY = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  omitStages: ['RequestReceived', 'ResponseStarted'],
  rules: [{ level: 'Metadata', users: [`system:serviceaccount:${OPERATOR_NAMESPACE}:${OPERATOR_ACCOUNT}`] }],
}

export function freePort(): Promise<number> {
  return getPort({ host: LOOPBACK })
}

/** Starts etcd and the API server. Both demand a certificate, so other users of the machine cannot reach them. */
export async function startApiServer(context: SandboxContext): Promise<ControlPlane> {
  const { dir, signal } = context
  const ca = await createCa({ commonName: 'keelson-sandbox', days: CERTIFICATE_DAYS })
  const serving = await issueCertificate(ca, {
    commonName: 'keelson-sandbox-server',
    hosts: [LOOPBACK, 'localhost'],
    days: CERTIFICATE_DAYS,
  })
  const admin = await issueCertificate(ca, {
    commonName: 'admin',
    organizations: ['system:masters'],
    days: CERTIFICATE_DAYS,
  })
  const file = (name: string, content: string): string => dir.write(dir.internal(name), content)
  const [caFile, cert, key] = [
    file('ca.crt', ca.cert),
    file('server.crt', serving.cert),
    file('server.key', serving.key),
  ]
  const tokenKey = generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey.export({ type: 'sec1', format: 'pem' })
  const tokenKeyFile = file('tokens.key', tokenKey.toString())
  const [etcd, peer, port] = [
    `https://${LOOPBACK}:${await freePort()}`,
    `https://${LOOPBACK}:${await freePort()}`,
    await freePort(),
  ]

  startProgram(context, 'etcd', {
    'data-dir': dir.internal('etcd'),
    'listen-client-urls': etcd,
    'advertise-client-urls': etcd,
    'listen-peer-urls': peer,
    'initial-advertise-peer-urls': peer,
    'initial-cluster': `default=${peer}`,
    ...Object.fromEntries(
      ['', 'peer-'].flatMap((side) => [
        [`${side}cert-file`, cert],
        [`${side}key-file`, key],
        [`${side}trusted-ca-file`, caFile],
        [`${side}client-cert-auth`, true],
      ]),
    ),
    // The data does not outlive the sandbox.
    'unsafe-no-fsync': true,
  })
  startProgram(context, 'kube-apiserver', {
    'bind-address': LOOPBACK,
    'advertise-address': LOOPBACK,
    'secure-port': port,
    'tls-cert-file': cert,
    'tls-private-key-file': key,
    'client-ca-file': caFile,
    'etcd-servers': etcd,
    'etcd-cafile': caFile,
    'etcd-certfile': cert,
    'etcd-keyfile': key,
    'authorization-mode': 'RBAC',
    'service-account-issuer': 'https://kubernetes.default.svc',
    'service-account-key-file': tokenKeyFile,
    'service-account-signing-key-file': tokenKeyFile,
    'service-cluster-ip-range': '10.96.0.0/16',
    'allow-privileged': true,
    // An endpoint may not have a loopback address.
    'endpoint-reconciler-type': 'none',
    // OpenShift has this one on, so the operator's RBAC should work under it.
    'enable-admission-plugins': 'OwnerReferencesPermissionEnforcement',
    // It taints a new node until the node lifecycle controller has seen a kubelet.
    'disable-admission-plugins': 'TaintNodesByCondition',
    'audit-policy-file': file('audit-policy.yaml', toYaml(AUDIT_POLICY)),
    'audit-log-path': dir.auditLog,
    'audit-log-maxsize': 10_000,
  })

  const cluster = { server: `https://${LOOPBACK}:${port}`, 'certificate-authority-data': btoa(ca.cert) }
  const adminUser = { 'client-certificate-data': btoa(admin.cert), 'client-key-data': btoa(admin.key) }
  const adminKubeconfig = file('admin.kubeconfig', kubeconfig(cluster, adminUser, 'default'))
  const client = new Client(await kubeconfigConnection([adminKubeconfig]))
  await waitFor('the API server', signal, async () =>
    text(await client.transport.stream({ method: 'GET', path: '/readyz', signal })),
  )
  return { admin: client, adminKubeconfig, kubeconfigFor: (user, namespace) => kubeconfig(cluster, user, namespace) }
}

/** Call this once the CRDs exist: the garbage collector looks for new kinds only twice a minute. */
export async function startControllers(
  context: SandboxContext,
  { admin, adminKubeconfig }: ControlPlane,
): Promise<void> {
  const { dir, signal } = context
  const common = {
    kubeconfig: adminKubeconfig,
    'leader-elect': false,
    'secure-port': 0,
    'kube-api-qps': 200,
    'kube-api-burst': 400,
  }
  // The scheduler can miss that a pod's claim has been bound, and by default looks again only after five minutes.
  startProgram(context, 'kube-scheduler', { ...common, 'pod-max-in-unschedulable-pods-duration': '1s' })
  startProgram(context, 'kube-controller-manager', {
    ...common,
    // Simulated nodes send no heartbeat, for which this controller would evict their pods.
    controllers: '*,-node-lifecycle-controller',
    'root-ca-file': dir.internal('ca.crt'),
    'service-account-private-key-file': dir.internal('tokens.key'),
    // Its default is a system folder, which it would try to create.
    'flex-volume-plugin-dir': dir.internal('volume-plugins'),
  })
  await waitFor('the controller manager', signal, async () => {
    if (!(await admin.get(ServiceAccount, { namespace: 'default', name: 'default' }, { signal })))
      throw new Error('it has made no default service account')
  })
}

function startProgram(
  { dir, programs, processes }: SandboxContext,
  name: keyof Programs,
  flags: Record<string, string | number | boolean>,
): void {
  const args = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`)
  // etcd 3.4 starts on Arm only when told that it is meant to.
  const arch = name === 'etcd' && process.arch === 'arm64' ? { ETCD_UNSUPPORTED_ARCH: 'arm64' } : {}
  // This one lets the user trade memory for speed. No other variable reaches the programs.
  const env = { ...arch, GOGC: process.env.GOGC }
  processes.start({ name, command: programs[name], args, env, logFile: dir.internal(`${name}.log`) })
}

function kubeconfig(cluster: object, user: object, namespace: string): string {
  const name = 'keelson-sandbox'
  return toYaml({
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': name,
    clusters: [{ name, cluster }],
    users: [{ name, user }],
    contexts: [{ name, context: { cluster: name, user: name, namespace } }],
  })
}
