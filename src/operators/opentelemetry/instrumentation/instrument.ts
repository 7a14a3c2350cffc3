import type { Controller } from 'keelson'
import type { MutationContext } from 'keelson/advanced'
import { messageOf, type OwnerReference } from 'keelson/kube'
import type { IContainer, IPodSpec } from 'kubernetes-models/v1'
import type { Instrumentation, InstrumentationSpec } from '../api/instrumentation.ts'
import { annotationsOf, INSTRUMENTATION_PREFIX } from '../injection/annotations.ts'
import { ATTRIBUTES, NODE_NAME, ownersOf, POD_NAME } from '../injection/attributes.ts'
import { choose } from '../injection/choice.ts'
import { addMounts, addVolumes, allContainers, attempt, type Draft, SKIPPED } from '../injection/draft.ts'
import type { Injector } from '../injection/injector.ts'
import { annotationsFor } from '../injection/reach.ts'
import { contentFor } from '../injection/revisions.ts'
import { SIDECAR_NAME } from '../injection/sidecar.ts'
import { setStamp } from '../injection/stamps.ts'
import type { Settings } from '../settings.ts'
import { AGENT_NAME } from './delivery.ts'
import { identityOf } from './identity.ts'
import { inheritedBy } from './inherited.ts'
import type { Language, Target } from './language.ts'
import { AGENTS } from './languages.ts'
import { configureSdk } from './sdk.ts'
import { injectKey, languagesAskedFor, type Request, requestsOf } from './targets.ts'
import { type ExporterTls, exporterTls } from './tls.ts'
import { ADDRESSES, POD_IP, Variables } from './variables.ts'
import { CLONE_NAME } from './web-module.ts'

/** Lists the languages that were injected, which lets the scan at start pass over the pod. */
export const INSTRUMENTED_ANNOTATION = 'keelson.dev/instrumented'

/** What all containers of one language share. */
interface Job {
  language: Language
  spec: InstrumentationSpec
  tls: ExporterTls
  owners: OwnerReference[]
  context: MutationContext
}

export function instrumentationInjector(
  controller: Controller<Instrumentation>,
  settings: Settings,
): Injector<Instrumentation> {
  const injector: Injector<Instrumentation> = {
    controller,
    noun: 'Instrumentation',
    askedBy: (annotations) => languagesAskedFor(annotations).map(({ name }) => [name, annotations(injectKey(name))]),
    selecting: ({ language = '', containers }, reference) => ({
      [injectKey(language)]: reference,
      ...(containers?.length && { [`${INSTRUMENTATION_PREFIX}container-names`]: containers.join(',') }),
    }),
    content: ({ selector: _, rollout: __, ...spec }) => spec,
    effect(spec, part) {
      const others: string[] = AGENTS.filter(({ name }) => name !== part).map(({ field }) => field)
      return Object.fromEntries(Object.entries(spec).filter(([field]) => !others.includes(field)))
    },
    isIn: ({ spec }) => isInstrumented(spec),
    inject: (pod, context) => instrument(pod, injector, settings, context),
  }
  return injector
}

/** Injects each language that the pod asks for. A container that cannot have it stays as it is, with a warning. */
async function instrument(
  given: Draft,
  injector: Injector<Instrumentation>,
  settings: Settings,
  context: MutationContext,
): Promise<Draft> {
  const annotations = await annotationsFor(given.metadata, injector, context)
  if (languagesAskedFor(annotations).length === 0 || isInstrumented(given.spec)) return given
  const byHand = given.spec.containers.find((one) => one.name !== SIDECAR_NAME && sets(one, NODE_NAME.name))
  if (byHand) {
    context.warn(
      `Skipped all instrumentation: ${byHand.name} sets ${NODE_NAME.name}, so it seems to have some`,
      SKIPPED,
    )
    return given
  }

  let pod = given
  const injected: string[] = []
  for (const request of requestsOf(given.spec, annotations, settings, context)) {
    const before = pod
    try {
      pod = await injectLanguage(pod, request, injector, context)
    } catch (error) {
      context.warn(`Skipped ${request.language.name} instrumentation: ${messageOf(error)}`, SKIPPED)
    }
    if (pod !== before) injected.push(request.language.name)
  }
  if (pod !== given)
    pod.metadata.annotations = { ...pod.metadata.annotations, [INSTRUMENTED_ANNOTATION]: `${injected}` }
  return pod
}

/** By what the Go operator leaves too, so that its pods and copies of them are known. */
function isInstrumented(pod: IPodSpec): boolean {
  return allContainers(pod).some(
    (container) =>
      container.name.startsWith(AGENT_NAME) ||
      container.name === CLONE_NAME ||
      (sets(container, POD_IP.name) && sets(container, POD_NAME.name)),
  )
}

function sets({ env }: IContainer, variable: string): boolean {
  return env?.some(({ name }) => name === variable) ?? false
}

async function injectLanguage(
  given: Draft,
  { language, source, containers }: Request,
  injector: Injector<Instrumentation>,
  context: MutationContext,
): Promise<Draft> {
  if (language.companion && containers.length > 1) throw new Error('its agent can watch only one container')
  const resource = await choose(source, injector, context)
  const { spec, stamp } = await contentFor(given.metadata, language.name, resource, injector, context)
  const [tls, owners] = await Promise.all([exporterTls(spec, context), ownersOf(given.metadata, context)])
  let pod = given
  for (const name of containers) {
    const isFirst = pod === given
    pod = await attempt(`${language.name} instrumentation of ${name}`, pod, context, (draft) =>
      injectContainer(draft, name, isFirst, { language, spec, tls, owners, context }),
    )
  }
  if (pod !== given) setStamp(pod.metadata, language.name, stamp)
  return pod
}

async function injectContainer(draft: Draft, name: string, isFirst: boolean, job: Job): Promise<void> {
  const { language, spec, tls, owners, context } = job
  const { installedIf, requires } = language
  const pod = draft.spec
  const container = allContainers(pod).find((candidate) => candidate.name === name)
  if (!container) throw new Error('the pod has no such container')
  if (language.refusesInitContainers && !pod.containers.includes(container)) throw new Error('it is an init container')

  const namespace = context.namespace.name
  const annotations = annotationsOf(draft.metadata, context.namespace)
  const identity = identityOf(draft, container, { spec, namespace, owners })
  const agent = (language.agent && spec[language.agent.field]) ?? {}
  const annotation = (key: string): string => annotations(INSTRUMENTATION_PREFIX + key)
  const target: Target = { pod, namespace, container, isFirst, spec, agent, annotation, ...identity }

  addVolumes(pod, tls.volumes.filter(isNotIn(pod.volumes)))
  const host = language.companion?.(target) ?? container
  const variables = new Variables(host, await inheritedBy(host, context))
  variables.add(...(agent.env ?? []))
  if (installedIf && variables.has(installedIf)) throw new Error(`${installedIf} is set, so it has an agent already`)
  language.deliver?.(target)
  variables.apply(language.searchPaths?.(target))
  variables.addFirst(...ADDRESSES)
  variables.add(...(spec.env ?? []))
  variables.apply(language.variables?.(target))
  if (requires && !variables.has(requires.variable))
    throw new Error(`set the annotation ${INSTRUMENTATION_PREFIX}${requires.annotation}, or ${requires.variable}`)
  configureSdk(variables, spec, identity, tls.variables)
  addMounts(host, tls.mounts.filter(isNotIn(host.volumeMounts)))
  if (variables.entry(ATTRIBUTES)?.valueFrom)
    context.warn(`${name} gets no resource attributes, since its ${ATTRIBUTES} uses valueFrom`, 'InjectionIncomplete')
}

function isNotIn(list: { name: string }[] = []): (item: { name: string }) => boolean {
  return (item) => !list.some(({ name }) => name === item.name)
}
