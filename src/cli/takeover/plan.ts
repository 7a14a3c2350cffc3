/** Puts the old operators' settings together into installations of ours. */
import { type Command, Option } from 'commander'
import type { Found } from '../../inspect/predecessors/find.ts'
import { defaultOperators } from '../../install/manifests.ts'
import { plain } from '../../kube/json.ts'
import { keyOf } from '../../kube/objects.ts'
import type { WatchSettings } from '../../runtime/controller/operator.ts'
import { isList } from '../flags.ts'
import type { Program } from '../program.ts'
import { type Translation, translate } from './translate.ts'

export interface Source extends Found, Translation {}

export interface TakeoverPlan {
  installation: string
  sources: Source[]
  /** Those for its scope. */
  scopeFlags: string[]
  runFlags: string[]
}

const isScope = (flag: string): boolean => flag.startsWith('--watch-')
const nameOf = (flag: string): string => flag.split('=')[0] ?? ''

/**
 * An installation has one scope, so operators that watch different things need one each. So does one that needs every
 * permission, or the others would get them too.
 */
export async function plansFor(program: Program, found: Found[], run: Command): Promise<TakeoverPlan[]> {
  const groups = new Map<string, Source[]>()
  const scopeFlagsOf = (source?: Source): string[] => source?.flags.filter(isScope).sort() ?? []
  for (const one of found) {
    const translation = await translate(one, run.options)
    const source = { ...one, ...translation, flags: lastOfEach(translation.flags, one, run) }
    const key = JSON.stringify([scopeFlagsOf(source), defaultOperators([one.operator]).length > 0 || one.operator.name])
    groups.set(key, [...(groups.get(key) ?? []), source])
  }
  return [...groups.values()].map((sources, index) => ({
    installation: index === 0 ? program.name : `${program.name}-${index + 1}`,
    sources,
    scopeFlags: scopeFlagsOf(sources[0]),
    runFlags: agreed(sources),
  }))
}

function lastOfEach(flags: string[], { operator }: Found, run: Command): string[] {
  const isRepeated = (flag: string): boolean =>
    run.options.some((option) => option.long === nameOf(flag) && isList(option, operator))
  return [...new Map(flags.map((flag) => [isRepeated(flag) ? flag : nameOf(flag), flag])).values()]
}

/** Of two operators that set one flag differently, the later has no equal. */
function agreed(sources: Source[]): string[] {
  const flags: string[] = []
  for (const source of sources) {
    const earlier = [...flags]
    for (const flag of source.flags.filter((one) => !isScope(one) && !earlier.includes(one))) {
      const other = earlier.find((one) => nameOf(one) === nameOf(flag))
      if (other) source.unequalled.push(`${flag}, since another operator has ${other}`)
      else flags.push(flag)
    }
  }
  return flags
}

export function operatorsOf({ sources }: TakeoverPlan): string[] {
  return [...new Set(sources.map(({ operator }) => operator.name))]
}

/** For the chart, and for `manifests --values`. */
export function valuesOf(plan: TakeoverPlan): object {
  const { sources, scopeFlags, runFlags } = plan
  const scope = (name: string): string | undefined =>
    scopeFlags.find((flag) => nameOf(flag) === name)?.slice(name.length + 1)
  const watch = {
    namespaces: scope('--watch-namespace')
      ?.split(/[\s,]+/)
      .filter(Boolean),
    // The Grafana operator takes `key: value`.
    namespaceSelector: scope('--watch-namespace-selector')?.replace(/\s*:\s*/g, '='),
    labelSelector: scope('--watch-label-selectors'),
  }
  const env = [
    ...new Map(sources.flatMap((source) => source.env).map((variable) => [variable.name, variable])).values(),
  ]
  const flags = [...runFlags, ...sources.flatMap((source) => otherLeases(source, plan, watch.namespaceSelector))]
  return plain({
    operators: operatorsOf(plan),
    watch: scopeFlags.length > 0 ? watch : undefined,
    runFlags: flags.length > 0 ? flags : undefined,
    env: env.length > 0 ? env : undefined,
    ...Object.fromEntries(sources.map(({ operator, configFile }) => [`${operator.name}Config`, configFile])),
  })
}

/** The old Lease's names that our own flags would not give: one that was chosen, or one for a selector that we spell otherwise. */
function otherLeases(source: Source, plan: TakeoverPlan, namespaceSelector?: string): string[] {
  const scope = scopeOf(plan)
  const ours = source.operator.replaces?.({ ...scope, watchNamespaceSelector: namespaceSelector }).leases ?? []
  return leasesOf(source, plan)
    .filter((name) => !ours.includes(name))
    .map((name) => `--old-lease=${source.operator.name}=${name}`)
}

export function leasesOf({ operator, settings }: Source, plan: TakeoverPlan): string[] {
  const chosen = settings.findLast(({ name }) => name === 'leader-election-id')?.value
  return chosen ? [chosen] : (operator.replaces?.(scopeOf(plan)).leases ?? [])
}

function scopeOf({ scopeFlags }: TakeoverPlan): WatchSettings {
  return Object.fromEntries(
    scopeFlags.map((flag) => [new Option(nameOf(flag)).attributeName(), flag.slice(flag.indexOf('=') + 1)]),
  )
}

export function titleOf({ operator, deployment, image }: Found): string {
  return `${operator.name}: Deployment ${keyOf(deployment.metadata)}, ${image}`
}
