/** `spec.configFrom`: parts of a collector's config that others keep in ConfigMaps. */
import { type Finding, type Findings, InvalidInput, type ReadContext } from 'keelson'
import { absenceOf, permissionsBeyond } from 'keelson/advanced'
import {
  ConfigMap,
  compareText,
  isRecord,
  type KubeObject,
  matchesSelector,
  messageOf,
  type ObjectOf,
  type Path,
  parseYaml,
  type StringMap,
  unknownField,
} from 'keelson/kube'
import type { Collector } from '../api/collector.ts'
import { enabledComponents } from '../config/components.ts'
import { defaultConfig } from '../config/defaults.ts'
import { grantsOf } from '../config/discovery.ts'
import { withFragment } from '../config/merge.ts'
import { LISTENING } from '../config/ports.ts'
import { needsOf } from '../config/rules.ts'
import { CONFIG_SECTIONS } from '../config/text.ts'
import { MANAGED_BY } from '../labels.ts'
import type { Settings } from '../settings.ts'
import { about, Blame, CONFIG, type Fragment, inConfig, REASON } from './fragment-blame.ts'
import { accountName, grantsFor } from './rbac.ts'
import { validateCollector } from './validation.ts'

/** The merged file has to fit into one ConfigMap, and takes more room than its parts. */
const MAX_BYTES = 512 * 1024

type Source = NonNullable<Collector['spec']['configFrom']>[number]

/**
 * The collector with its fragments merged into `config`, and checked as one that was written so. Throws InvalidInput,
 * which names the fragment at fault.
 */
export async function withFragments(
  collector: Collector,
  settings: Settings,
  context: ReadContext & Partial<Pick<Findings, 'warn'>>,
): Promise<Collector> {
  const { configFrom, ...spec } = collector.spec
  if (!configFrom?.length) return collector
  const blame = new Blame()
  let config: unknown = spec.config
  for (const fragment of await fragmentsOf(collector, context)) {
    config = withFragment(config, parsed(fragment), CONFIG, {
      added: (path) => blame.note(path, fragment),
      conflict(path) {
        const message = `${inConfig(path)} is set already, by ${blame.sourceOf(path)}. A fragment can only add`
        throw new InvalidInput(REASON, about(fragment, message))
      },
    })
  }
  const merged = {
    ...collector,
    spec: { ...spec, config: defaultConfig(blame.parse(config), { everyListener: true }) },
  }

  const mistakes: Finding[] = []
  const warn = ({ message, path = [] }: Finding): void => context.warn?.(path, message)
  validateCollector(merged, settings, {
    now: new Date(),
    reject: (path, message) => mistakes.push(blame.of({ path, message }) ?? { path, message }),
    warn(path, message) {
      const blamed = blame.of({ path, message })
      if (blamed) warn(blamed)
    },
  })
  if (mistakes.length > 0) throw new InvalidInput(REASON, mistakes)
  checkPermissions(collector, merged, settings, blame, warn)
  return merged
}

/** Nobody has checked who wrote a fragment, so none leads to a grant. */
function checkPermissions(
  given: Collector,
  merged: Collector,
  settings: Settings,
  blame: Blame,
  warn: (finding: Finding) => void,
): void {
  const granted = grantsFor(given, settings)
  const lackedBy = (collector: Collector): { lacked: string; optional?: boolean }[] =>
    grantsFor(collector, settings)
      .map((grant) => ({ lacked: permissionsBeyond(grant, granted), optional: grant.optional }))
      .filter(({ lacked }) => lacked)
  for (const { lacked, optional } of given.spec.serviceAccount ? [] : lackedBy(merged)) {
    const message = `needs permissions that only spec.config can ask for: ${lacked}. Define its component there, or set spec.serviceAccount`
    const culprit = enabledComponents(merged.spec.config, ...LISTENING).find((component) => {
      const needs = needsOf(component, given.metadata.namespace ?? '')
      return grantsOf(accountName(given), needs).some((grant) => permissionsBeyond(grant, granted))
    })
    const finding = (culprit && blame.within({ path: culprit.path, message })) ?? {
      path: ['spec', 'configFrom'],
      message,
    }
    if (!optional) throw new InvalidInput(REASON, finding)
    warn(finding)
  }
}

/** In the order of `configFrom`, then of the ConfigMaps' names, then of their keys. One that is picked twice counts once. */
async function fragmentsOf({ spec }: Collector, context: ReadContext): Promise<Fragment[]> {
  const fragments = new Map<string, Fragment>()
  let bytes = 0
  for (const [index, source] of (spec.configFrom ?? []).entries()) {
    const configMaps = await configMapsOf(source, ['spec', 'configFrom', index], context)
    for (const fragment of configMaps.flatMap((one) => fragmentsIn(one, source))) {
      const id = `${fragment.configMap}/${fragment.key}`
      bytes += fragments.has(id) ? 0 : Buffer.byteLength(fragment.text)
      fragments.set(id, fragment)
      if (bytes > MAX_BYTES)
        throw new InvalidInput(
          REASON,
          about(fragment, `takes the fragments past their limit of ${MAX_BYTES / 1024} KiB`),
        )
    }
  }
  return [...fragments.values()]
}

function fragmentsIn(
  { metadata, data, binaryData }: ObjectOf<typeof ConfigMap>,
  { key, optional }: Source,
): Fragment[] {
  const picked = (texts: StringMap = {}): Fragment[] =>
    Object.entries(texts).flatMap(([name, text]) =>
      !key || name === key ? { configMap: metadata.name, key: name, text } : [],
    )
  // kubectl puts a file that is not UTF-8 among the binary ones.
  const [all, [binary]] = [picked(data), picked(binaryData)]
  if (binary) throw new InvalidInput(REASON, about(binary, 'is not text. Save it as UTF-8'))
  if (key && all.length === 0 && !optional)
    throw new InvalidInput(REASON, about({ configMap: metadata.name, key, text: '' }, 'there is no such key'))
  return all.sort((a, b) => compareText(a.key, b.key))
}

async function configMapsOf(
  { name, selector, optional }: Source,
  path: Path,
  context: ReadContext,
): Promise<ObjectOf<typeof ConfigMap>[]> {
  if (name) {
    const found = await context.get(ConfigMap, name)
    if (!found && !optional) throw new InvalidInput('MissingFragment', { path, ...absenceOf(ConfigMap.kind, name) })
    return found ? [found] : []
  }
  // A collector's own ConfigMaps inherit its labels.
  const isGiven = ({ metadata }: KubeObject): boolean => !matchesSelector({ matchLabels: MANAGED_BY }, metadata.labels)
  const listed = selector ? await context.list(ConfigMap, { selector }) : []
  return listed.filter(isGiven).sort((a, b) => compareText(a.metadata.name, b.metadata.name))
}

function parsed(fragment: Fragment): unknown {
  let value: unknown
  try {
    value = parseYaml(fragment.text) ?? {}
  } catch (error) {
    throw new InvalidInput(REASON, about(fragment, messageOf(error)))
  }
  if (!isRecord(value)) throw new InvalidInput(REASON, about(fragment, 'must be a map, such as one with receivers'))
  const odd = Object.keys(value).find((section) => !CONFIG_SECTIONS.includes(section))
  if (odd) throw new InvalidInput(REASON, about(fragment, `${odd}: ${unknownField(odd, CONFIG_SECTIONS)}`))
  return value
}
