import { defineOperator, type Operator } from 'keelson'
import { lokiOperatorUnder } from '../loki/api/access.ts'
import { agentImage, settingsSchemaOver } from './settings.ts'
import { stackController } from './telemetry-stack/controller.ts'

/** @param others the operators of its children. Their settings and checks count for it, even while they are switched off */
export function stackOver(others: Operator[]): Operator {
  return defineOperator({
    name: 'stack',
    settings: settingsSchemaOver(others),
    images: (settings) => [agentImage(settings)],
    controllers: (settings) => [
      stackController({
        agentImage: agentImage(settings),
        loki: lokiOperatorUnder(settings),
        controllers: others.flatMap((other) => other.controllers(other.settings.parse(settings))),
      }),
    ],
  })
}
