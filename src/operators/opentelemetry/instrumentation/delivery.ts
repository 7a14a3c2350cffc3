import type { IContainer, IVolume } from 'kubernetes-models/v1'
import type { AgentSpec } from '../api/instrumentation.ts'
import { addInitContainers, addMounts, addVolumes } from '../injection/draft.ts'
import { pullPolicy } from '../pods.ts'
import type { Target } from './language.ts'

export const AGENT_NAME = 'opentelemetry-auto-instrumentation'

const DEFAULT_VOLUME_SIZE = '200Mi'

interface Copy {
  /** Runs in the agent's image. */
  command: string[]
  /** Where the application sees the files. Defaults to where they are copied. */
  mountPath?: string
  extensions?: { image: string; dir: string }[]
}

export function homeOf(language: string): string {
  return `/otel-auto-instrumentation-${language}`
}

/** An init container copies the agent to a volume, which all of the language's containers mount. */
export function copyAgent(language: string, target: Target, { command, mountPath, extensions = [] }: Copy): void {
  const { pod, container, agent } = target
  const [name, home] = [`${AGENT_NAME}-${language}`, homeOf(language)]
  addMounts(container, [{ name, mountPath: mountPath ?? home }])
  if (!target.isFirst) return

  const copier = { ...initContainerBase(target), volumeMounts: [{ name, mountPath: home }] }
  const extensionCopiers = extensions.map(({ image, dir }, index) => ({
    ...copier,
    name: `${AGENT_NAME}-extension-${index}`,
    image,
    command: ['cp', '-r', `${dir}/.`, `${home}/extensions`],
  }))
  addVolumes(pod, [agentVolume(name, agent)])
  addInitContainers(pod, [{ ...copier, name, command }, ...extensionCopiers], container)
}

/** What every container with the agent's image has. */
export function agentContainerBase({ spec, agent }: Target): Partial<IContainer> {
  return {
    image: agent.image,
    imagePullPolicy: pullPolicy(spec),
    resources: agent.resources ?? agent.resourceRequirements,
  }
}

/** The application's security context is known to pass the namespace's policy, and makes files that it can read. */
export function initContainerBase(target: Target): Partial<IContainer> {
  const securityContext = target.spec.initContainerSecurityContext ?? target.container.securityContext
  return { ...agentContainerBase(target), securityContext }
}

export function agentVolume(name: string, agent: AgentSpec): IVolume {
  const { volumeClaimTemplate } = agent
  return hasClaim(agent) ? { name, ephemeral: { volumeClaimTemplate } } : scratchVolume(name, agent)
}

export function scratchVolume(name: string, { volumeLimitSize = DEFAULT_VOLUME_SIZE }: AgentSpec): IVolume {
  return { name, emptyDir: { sizeLimit: volumeLimitSize } }
}

/** The Go operator stores an empty template in every section that it defaults. */
export function hasClaim({ volumeClaimTemplate }: AgentSpec): boolean {
  const hasContent = (value: unknown): boolean =>
    typeof value === 'object' && value !== null ? Object.values(value).some(hasContent) : value !== undefined
  return hasContent(volumeClaimTemplate)
}
