import { mkdtemp, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { findPredecessors } from '../../inspect/predecessors/find.ts'
import { preview } from '../../inspect/preview/preview.ts'
import { styled } from '../../inspect/terminal.ts'
import type { Client } from '../../kube/client.ts'
import { learnShapes } from '../../kube/cluster-shapes.ts'
import { Lease } from '../../kube/kinds.ts'
import { toYaml } from '../../kube/yaml.ts'
import { flagOf } from '../../runtime/controller/operator.ts'
import { showPrediction } from '../diff-report.ts'
import type { OperatorFlags } from '../flags.ts'
import { settingsOf } from '../installed-settings.ts'
import { print, shellWords, tell } from '../output.ts'
import type { Program } from '../program.ts'
import { runCommand, runFlagsIn } from '../run-flags.ts'
import { leasesOf, operatorsOf, plansFor, type Source, type TakeoverPlan, titleOf, valuesOf } from './plan.ts'

/** Resolves to whether there is something to take over, and that would restart and refuse nothing. */
export async function reportPlans(program: Program, client: Client, given: OperatorFlags): Promise<boolean> {
  const operators = program.operators.filter(({ name }) => given.operators?.includes(name) ?? true)
  const found = await findPredecessors(client, operators)
  if (found.length === 0) tell('Found no Deployment of an operator that Keelson replaces.')
  else await learnShapes(client)
  let isSmooth = found.length > 0
  for (const plan of await plansFor(program, found, runCommand(program))) {
    for (const source of plan.sources) await describeSource(source, plan, client)
    describeInstallation(program, plan)
    print(styled('Under these settings, diff -A says:', 'bold'))
    isSmooth = (await judge(program, plan, client, given)) && isSmooth
    print('')
  }
  return isSmooth
}

async function describeSource(source: Source, plan: TakeoverPlan, client: Client): Promise<void> {
  const { namespace } = source.deployment.metadata
  const leases = await Promise.all(leasesOf(source, plan).map((name) => client.get(Lease, { namespace, name })))
  print(styled(titleOf(source), 'bold'))
  if (!leases.some(Boolean))
    print(styled('  It has no Lease in its namespace, so stop it before you install Keelson.', 'yellow'))
  for (const setting of source.unequalled) print(styled(`  No equal: ${setting}`, 'yellow'))
  if (source.needless.length > 0) print(`  Not needed: ${[...new Set(source.needless)].join(', ')}`)
  for (const { name, valueFrom } of source.env)
    if (valueFrom?.secretKeyRef)
      print(`  Copy the Secret ${valueFrom.secretKeyRef.name}, for ${name}, into Keelson's namespace.`)
  print('')
}

function describeInstallation({ name }: Program, plan: TakeoverPlan): void {
  const { installation, sources, scopeFlags, runFlags } = plan
  const file = `${installation}-values.yaml`
  const files = sources.flatMap(({ operator, configFile }) =>
    configFile && operator.pod?.configFile ? `${flagOf(operator.pod.configFile.setting)}=FILE` : [],
  )
  print(styled(`The equal flags of ${name} run:`, 'bold'))
  print(`  ${shellWords([`--operators=${operatorsOf(plan)}`, ...scopeFlags, ...files, ...runFlags])}\n`)
  print(styled(`The equal values. Save them as ${file}:`, 'bold'))
  print(toYaml(valuesOf(plan)).replace(/^(?=.)/gm, '  '))
  print(styled('To install, one of:', 'bold'))
  print(`  ${name} manifests --image IMAGE --installation ${installation} --values ${file} | kubectl apply -f -`)
  print(
    `  helm install ${installation} deploy/chart -n ${name}-system --create-namespace --set image.repository=REPOSITORY --values ${file}\n`,
  )
}

async function judge(program: Program, plan: TakeoverPlan, client: Client, given: OperatorFlags): Promise<boolean> {
  const env = plan.sources.flatMap((source) => source.env).filter(({ value }) => value)
  const planned = runFlagsIn({ args: [...plan.scopeFlags, ...plan.runFlags], env }, program)
  const flags: OperatorFlags = { ...planned, ...given, operators: operatorsOf(plan) }
  const dir = await mkdtemp(join(tmpdir(), `${program.name}-takeover-`))
  try {
    for (const { operator, configFile } of plan.sources) {
      const setting = operator.pod?.configFile?.setting
      if (!setting || configFile === undefined || given[setting]) continue
      flags[setting] = join(dir, operator.name)
      await writeFile(join(dir, operator.name), configFile)
    }
    const { controllers, scope, notices } = await settingsOf(program, flags, client)
    for (const notice of notices) print(styled(`No equal: ${notice}`, 'yellow'))
    const { namespace } = client.connection
    const prediction = await preview(client, controllers, { objects: [], namespace, everyResourceIn: {}, scope })
    const { isDifferent, isRefused, restarts } = showPrediction(prediction, [], namespace, { isBrief: true })
    if (!isDifferent) print('Nothing would change.')
    return !isRefused && !restarts
  } finally {
    await rm(dir, { recursive: true })
  }
}
