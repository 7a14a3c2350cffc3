import type { AgentSpec, InstrumentationSpec } from '../api/instrumentation.ts'
import type { Settings } from '../settings.ts'
import { defaultImage } from './images.ts'
import { AGENTS } from './languages.ts'

const LIMITS = { cpu: '500m', memory: '256Mi' }

export function defaultSpec(spec: InstrumentationSpec, settings: Settings): InstrumentationSpec {
  const sections = AGENTS.map((agent) => {
    const given: AgentSpec = spec[agent.field] ?? {}
    const stated = Object.entries(given).filter(([, value]) => value !== '')
    const resources = agent.field === 'java' ? 'resources' : 'resourceRequirements'
    const section = {
      image: defaultImage(agent, settings),
      ...agent.defaults,
      ...Object.fromEntries(stated),
      [resources]: { limits: LIMITS, requests: agent.requests, ...given[resources] },
    }
    return [agent.field, section]
  })
  return { ...spec, ...Object.fromEntries(sections) }
}
