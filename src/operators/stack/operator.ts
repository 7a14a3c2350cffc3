import { defineOperator, type Operator } from 'keelson'
import * as z from 'zod'
import { lokiAccessUnder } from '../loki/api/access.ts'
import { COLLECTOR_VERSION } from '../opentelemetry/api/access.ts'
import { stackController } from './controller.ts'

const RELEASES = 'ghcr.io/open-telemetry/opentelemetry-collector-releases'

/** @param others the operators of its children. Their settings and checks count for it, even while they are switched off */
export function stackOver(others: Operator[]): Operator {
  const settings = z
    .looseObject({
      stackAgentImage: z.string().default(`${RELEASES}/opentelemetry-collector-k8s:${COLLECTOR_VERSION}`).meta({
        description: "image of a stack's node agent, which needs more components than the default collector has",
        env: 'RELATED_IMAGE_STACK_AGENT',
      }),
    })
    .superRefine((flags, context) => {
      for (const { path, message } of others.flatMap((other) => other.settings.safeParse(flags).error?.issues ?? []))
        context.addIssue({ code: 'custom', path, message })
    })
  return defineOperator({
    name: 'stack',
    settings,
    controllers: (flags) => [
      stackController({
        agentImage: flags.stackAgentImage,
        lokiAccess: lokiAccessUnder(flags),
        controllers: others.flatMap((other) => other.controllers(other.settings.parse(flags))),
      }),
    ],
  })
}
