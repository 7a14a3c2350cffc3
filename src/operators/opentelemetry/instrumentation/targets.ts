import type { MutationContext } from 'keelson/advanced'
import type { IPodSpec } from 'kubernetes-models/v1'
import { type Annotations, asksFor, INSTRUMENTATION_PREFIX } from '../injection/annotations.ts'
import { repeated, SKIPPED } from '../injection/draft.ts'
import type { Settings } from '../settings.ts'
import type { Language } from './language.ts'
import { LANGUAGES } from './languages.ts'

export interface Request {
  language: Language
  /** The value of its `inject` annotation. */
  source: string
  /** Init containers come first, in the pod's order, since the agent has to arrive before the earliest. */
  containers: string[]
}

export function injectKey(language: string): string {
  return `${INSTRUMENTATION_PREFIX}inject-${language}`
}

/** A language that the pod asks for replaces those of its namespace, unless containers are named for them. */
export function languagesAskedFor(annotations: Annotations): Language[] {
  const asked = LANGUAGES.filter(({ name }) => asksFor(annotations(injectKey(name))))
  const isOwn = ({ name }: Language): boolean => annotations.isOwn(injectKey(name))
  const hasContainers = ({ name }: Language): boolean =>
    ['', `${name}-`, `inject-${name}-`].some((start) => annotations(`${INSTRUMENTATION_PREFIX}${start}container-names`))
  return asked.some(isOwn) ? asked.filter((language) => isOwn(language) || hasContainers(language)) : asked
}

/** Which containers get which language. Where the annotations leave that in doubt, none gets any. */
export function requestsOf(
  pod: IPodSpec,
  annotations: Annotations,
  settings: Settings,
  { warn }: Pick<MutationContext, 'warn'>,
): Request[] {
  const requests = languagesAskedFor(annotations)
    .filter((language) => isEnabled(language, settings, warn))
    .map((language) => ({
      language,
      source: annotations(injectKey(language.name)),
      containers: containerNames(language, annotations, settings, warn),
    }))
  const doubt = settings.enableMultiInstrumentation && requests.map((one) => doubtAbout(one, requests)).find(Boolean)
  if (doubt) {
    warn(`Skipped all instrumentation: ${doubt}`, SKIPPED)
    return []
  }
  const early = (pod.initContainers ?? []).map(({ name }) => name)
  return requests.map(({ containers: named, ...request }) => {
    const names = named.length > 0 ? named : pod.containers.slice(0, 1).map(({ name }) => name)
    return { ...request, containers: [...new Set([...early.filter((name) => names.includes(name)), ...names])] }
  })
}

function isEnabled({ name, agent }: Language, settings: Settings, warn: MutationContext['warn']): boolean {
  if (!agent || settings[`enable${agent.setting}Instrumentation`]) return true
  // Users alert on the Go operator's reason.
  warn(
    `Skipped ${name} instrumentation: it is off. Start Keelson with --enable-${name}-instrumentation`,
    'InstrumentationRequestRejected',
  )
  return false
}

function containerNames(
  { name }: Language,
  annotations: Annotations,
  settings: Settings,
  warn: MutationContext['warn'],
): string[] {
  const listed = (key: string): string[] => annotations(INSTRUMENTATION_PREFIX + key).match(/[^\s,]+/g) ?? []
  const key = `${name}-container-names`
  // The Go operator spells nginx's differently from the rest.
  const own = name === 'nginx' && listed(`inject-${key}`).length > 0 ? listed(`inject-${key}`) : listed(key)
  if (settings.enableMultiInstrumentation) return [...listed('container-names'), ...own]
  if (own.length > 0) warn(`Ignored ${INSTRUMENTATION_PREFIX}${key}: --enable-multi-instrumentation is off`, SKIPPED)
  return listed('container-names')
}

function doubtAbout({ language: { name }, containers }: Request, all: Request[]): string | undefined {
  const [twice] = repeated(containers)
  if (twice) return `the container ${twice} is named twice for ${name}`
  if (containers.length > 0 || all.length === 1) return undefined
  return `with several languages each must name its containers, so set ${INSTRUMENTATION_PREFIX}${name}-container-names`
}
