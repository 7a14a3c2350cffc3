/** A preview is right only with the settings that the operator runs with, so those are read from its Deployment. */
import { mkdtemp, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { configAnnotation } from '../install/deployment.ts'
import type { Client } from '../kube/client.ts'
import { ignoring } from '../kube/errors.ts'
import { Deployment } from '../kube/kinds.ts'
import type { ObjectName, ObjectOf } from '../kube/objects.ts'
import type { CacheScope } from '../runtime/cache/caches.ts'
import type { Controller } from '../runtime/controller/controller.ts'
import { hasNamespacedChildren } from '../runtime/rbac/rules.ts'
import { asFlags, configure, type OperatorFlags } from './flags.ts'
import { installationOf } from './installation-flags.ts'
import { tell } from './output.ts'
import type { Program } from './program.ts'
import { runFlagsIn } from './run-flags.ts'

/** @param given the flags of this command, which win */
export async function installedSettings(
  program: Program,
  client: Client,
  given: OperatorFlags & { settingsFrom: string },
): Promise<{ controllers: Controller[]; scope: CacheScope }> {
  const [name = '', namespace = `${program.name}-system`] = given.settingsFrom.split('/').reverse()
  const deployment = await client.get(Deployment, { namespace, name }).catch(ignoring(403))
  const source = `Deployment ${namespace}/${name}`
  tell(
    deployment
      ? `Using the settings of ${source}.`
      : `Using default settings, since the ${source} is absent or may not be read.`,
  )

  const dir = await mkdtemp(join(tmpdir(), `${program.name}-diff-`))
  try {
    const flags = { ...(deployment && (await flagsIn(deployment, program, dir))), ...given }
    return await settingsOf(program, flags, client)
  } finally {
    await rm(dir, { recursive: true })
  }
}

export async function settingsOf(
  program: Program,
  flags: OperatorFlags,
  { connection }: Client,
): Promise<{ controllers: Controller[]; scope: CacheScope; notices: string[] }> {
  const { controllers, notices } = configure(program.operators, flags)
  const installation = await installationOf(program, flags, connection)
  return {
    controllers,
    notices,
    scope: { ...installation, namespacedChildren: hasNamespacedChildren(controllers, installation) },
  }
}

/** The operators' settings in an installation, as flags. Its config files are put in `dir`. Undefined if it cannot be read. */
export async function settingFlagsOf(
  program: Program,
  client: Client,
  name: ObjectName,
  dir: string,
): Promise<string[] | undefined> {
  const deployment = await client.get(Deployment, name).catch(ignoring(403))
  return deployment && asFlags(program.operators, await flagsIn(deployment, program, dir))
}

async function flagsIn(deployment: ObjectOf<typeof Deployment>, program: Program, dir: string): Promise<OperatorFlags> {
  const { template } = deployment.spec ?? {}
  const flags = runFlagsIn(template?.spec?.containers[0] ?? {}, program)
  for (const operator of program.operators) {
    // These are paths in the pod.
    for (const setting of Object.keys(operator.pod?.settings ?? {})) flags[setting] = undefined
    const text = template?.metadata?.annotations?.[configAnnotation(operator)]
    if (!text || !operator.pod?.configFile) continue
    flags[operator.pod.configFile.setting] = join(dir, operator.name)
    await writeFile(join(dir, operator.name), text)
  }
  return flags
}
