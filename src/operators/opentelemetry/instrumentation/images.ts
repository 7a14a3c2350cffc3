import { compare, validate } from 'compare-versions'
import type { StringMap } from 'keelson/kube'
import { isNewerImage, isSameProgram, parseImage } from 'keelson/kube'
import type { Instrumentation, InstrumentationSpec } from '../api/instrumentation.ts'
import { INSTRUMENTATION_PREFIX } from '../injection/annotations.ts'
import type { Settings } from '../settings.ts'
import { AGENTS } from './languages.ts'

type NamedAgent = (typeof AGENTS)[number]

export function defaultImage({ setting }: NamedAgent, settings: Settings): string {
  return settings[`autoInstrumentation${setting}Image`]
}

/** Why this image should not be replaced by the default without a person's decision, if there is a reason. */
export function whyNotUpgraded(agent: NamedAgent, image: string, settings: Settings): string | undefined {
  const { name, field, breakingVersion } = agent
  const [from, to] = [parseImage(image), parseImage(defaultImage(agent, settings))]
  if (!breakingVersion || !isSameProgram(image, to.repository)) return undefined
  const isBefore = ({ tag = '' }: { tag?: string }): boolean => validate(tag) && compare(tag, breakingVersion, '<')
  if (!isBefore(from) || isBefore(to)) return undefined
  return `the ${name} agent ${from.tag} is not upgraded by itself, since ${breakingVersion} renamed the HTTP attributes. Set spec.${field}.image to ${breakingVersion} or later when you are ready`
}

/** Each default image as of now, or the earlier one while the spec still has it: that is how it is known as ours. */
export function defaultImageRecords(resource: Instrumentation, settings: Settings): StringMap {
  return Object.fromEntries(
    AGENTS.map((agent) => [recordKey(agent), defaultedImage(agent, resource) ?? defaultImage(agent, settings)]),
  )
}

/** Moves the images that were defaults to the present defaults. */
export function withUpgradedImages(resource: Instrumentation, settings: Settings): InstrumentationSpec {
  const moved = followers(resource, settings)
    .filter(({ blocker }) => !blocker)
    .map(({ agent }) => [agent.field, { ...resource.spec[agent.field], image: defaultImage(agent, settings) }])
  return { ...resource.spec, ...Object.fromEntries(moved) }
}

export function blockedUpgrades(resource: Instrumentation, settings: Settings): StringMap | undefined {
  const blocked = followers(resource, settings).filter(({ blocker }) => blocker)
  if (blocked.length === 0) return undefined
  return Object.fromEntries(blocked.map(({ agent, blocker = '' }) => [agent.name, blocker]))
}

function followers(resource: Instrumentation, settings: Settings): { agent: NamedAgent; blocker?: string }[] {
  return AGENTS.flatMap((agent) => {
    const image = settings[`enable${agent.setting}Instrumentation`] && defaultedImage(agent, resource)
    // A newer Go operator's default stays until ours has caught up.
    return image && !isNewerImage(image, defaultImage(agent, settings))
      ? [{ agent, blocker: whyNotUpgraded(agent, image, settings) }]
      : []
  })
}

function defaultedImage(agent: NamedAgent, { metadata, spec }: Instrumentation): string | undefined {
  const image = spec[agent.field]?.image
  return image && image === metadata.annotations?.[recordKey(agent)] ? image : undefined
}

function recordKey({ name }: NamedAgent): string {
  return `${INSTRUMENTATION_PREFIX}default-auto-instrumentation-${name}-image`
}
