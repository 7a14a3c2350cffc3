import { mkdir } from 'node:fs/promises'
import {
  crds,
  defaultAccount,
  OPERATOR_ACCOUNT,
  OPERATOR_NAMESPACE,
  webhookConfigurations,
} from '../install/installation.ts'
import { type Client, collectionPath } from '../kube/client.ts'
import { ignoring } from '../kube/errors.ts'
import { CustomResourceDefinition, ServiceAccount } from '../kube/kinds.ts'
import type { KubeObject } from '../kube/objects.ts'
import { type Controller, hasWebhooks, ofOwnKinds } from '../runtime/controller/controller.ts'
import { DEFAULT_INSTALLATION } from '../runtime/scope.ts'
import type { Address } from '../runtime/serving.ts'
import { type ControlPlane, freePort, LOOPBACK, type SandboxContext } from './control-plane.ts'
import { waitFor } from './wait.ts'

export const OPERATOR_PROCESS = 'the operator'
const TOKEN_SECONDS = 365 * 86_400

/** The CRDs, and the operator's ServiceAccount with the RBAC rules that its controllers declare. */
export async function install(
  { signal }: SandboxContext,
  { admin }: ControlPlane,
  controllers: Controller[],
  others: KubeObject[] = [],
): Promise<void> {
  await Promise.all(crds(controllers).map((crd) => admin.create<KubeObject>(CustomResourceDefinition, crd, { signal })))
  await createAll(admin, [...defaultAccount(controllers), ...others], signal)
  for (const { for: kind } of ofOwnKinds(controllers)) {
    await waitFor(`the CRD of ${kind.kind}`, signal, () => admin.list(kind, { signal }))
  }
}

/** What the sandbox has chosen for its operator. */
export interface OperatorSetup {
  /** For its own ServiceAccount. */
  kubeconfig: string
  webhooks: Address
  probes: Address
}

/** @param command the program and arguments of `keelson run`, without the flags that are the sandbox's to choose */
export async function spawnOperator(
  { dir, processes }: SandboxContext,
  [program = '', ...args]: string[],
  env: NodeJS.ProcessEnv,
  { kubeconfig, webhooks, probes }: OperatorSetup,
): Promise<void> {
  // Like a pod's, it outlasts a restart of the operator and is empty in the next sandbox.
  const temporary = dir.internal('operator-tmp')
  await mkdir(temporary)
  const ours = [
    `--kubeconfig=${kubeconfig}`,
    `--webhook-bind-address=${webhooks.host}:${webhooks.port}`,
    `--health-probe-bind-address=${probes.host}:${probes.port}`,
    // It is restarted only once it has died, and so need not wait for its own Lease to run out.
    '--leader-elect-identity=sandbox',
    `--installation=${DEFAULT_INSTALLATION}`,
  ]
  processes.start({
    name: OPERATOR_PROCESS,
    command: program,
    args: [...args, ...ours],
    // The Go agent is off by default because it is privileged, which is harmless where no container runs.
    env: { ENABLE_GO_AUTO_INSTRUMENTATION: 'true', ...env, TMPDIR: temporary },
    logFile: dir.operatorLog,
    onStart: (pid) => dir.write(dir.operatorPid, `${pid}\n`),
  })
}

/** Has `launch` run the operator under its own ServiceAccount, and resolves once the API server can reach its webhooks. */
export async function startOperator(
  context: SandboxContext,
  controlPlane: ControlPlane,
  controllers: Controller[],
  launch: (setup: OperatorSetup) => Promise<void>,
): Promise<void> {
  const { signal } = context
  const { admin } = controlPlane
  const webhooks = { host: LOOPBACK, port: await freePort() }
  const probes = { host: LOOPBACK, port: await freePort() }
  await createAll(admin, webhookConfigurations(controllers, { url: `https://${LOOPBACK}:${webhooks.port}` }), signal)
  await launch({ kubeconfig: await writeOperatorKubeconfig(context, controlPlane), webhooks, probes })
  await waitFor(OPERATOR_PROCESS, signal, async () => {
    const response = await fetch(`http://${LOOPBACK}:${probes.port}/readyz`, { signal })
    if (!response.ok) throw new Error(await response.text())
  })
  // The API server learns of the certificate a moment later. An empty resource is refused either way, but not with 500.
  for (const { for: kind } of ofOwnKinds(controllers).filter(hasWebhooks)) {
    const empty = {
      apiVersion: kind.apiVersion,
      kind: kind.kind,
      metadata: { name: 'probe', namespace: OPERATOR_NAMESPACE },
    }
    await waitFor(`the webhook of ${kind.kind}`, signal, () =>
      admin.create<KubeObject>(kind, empty, { dryRun: true, signal }).catch(ignoring(403, 422)),
    )
  }
}

export async function writeOperatorKubeconfig(
  { dir, signal }: SandboxContext,
  { admin, kubeconfigFor }: ControlPlane,
): Promise<string> {
  const { status } = await admin.transport.json<{ status: { token: string } }>({
    method: 'POST',
    path: `${collectionPath(ServiceAccount, OPERATOR_NAMESPACE)}/${OPERATOR_ACCOUNT}/token`,
    body: { spec: { expirationSeconds: TOKEN_SECONDS } },
    signal,
  })
  const tokenFile = dir.write(dir.internal('operator.token'), status.token)
  return dir.write(dir.internal('operator.kubeconfig'), kubeconfigFor({ tokenFile }, OPERATOR_NAMESPACE))
}

async function createAll(admin: Client, objects: KubeObject[], signal: AbortSignal): Promise<void> {
  for (const object of objects) {
    const kind = await admin.discover(object, { signal })
    if (!kind) throw new Error(`the API server does not serve ${object.kind} (${object.apiVersion})`)
    await admin.create(kind, object, { signal })
  }
}
