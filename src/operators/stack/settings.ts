import type { Operator } from 'keelson'
import * as z from 'zod'
import { imageRegistry, inMirror } from '../mirror.ts'
import { COLLECTOR_VERSION } from '../opentelemetry/api/access.ts'

const AGENT_IMAGE = `ghcr.io/open-telemetry/opentelemetry-collector-releases/opentelemetry-collector-k8s:${COLLECTOR_VERSION}`

export function agentImage(settings: { stackAgentImage: string; imageRegistry?: string }): string {
  return settings.stackAgentImage === AGENT_IMAGE ? inMirror(AGENT_IMAGE, settings) : settings.stackAgentImage
}

/** Keeps and checks the settings of `others` too. */
export function settingsSchemaOver(others: Operator[]) {
  return z
    .looseObject({
      imageRegistry,
      stackAgentImage: z.string().default(AGENT_IMAGE).meta({
        description:
          "image of a stack's node agent, its Events' collector and, with tenants, its collector, which need more components than the default has",
        env: 'RELATED_IMAGE_STACK_AGENT',
      }),
    })
    .superRefine((flags, context) => {
      for (const { path, message } of others.flatMap((other) => other.settings.safeParse(flags).error?.issues ?? []))
        context.addIssue({ code: 'custom', path, message })
    })
}
