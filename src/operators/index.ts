import type { Operator } from 'keelson'
import { dapr } from './dapr/operator.ts'
import { grafana } from './grafana/operator.ts'
import { loki } from './loki/operator.ts'
import { openTelemetry } from './opentelemetry/operator.ts'
import { stackOver } from './stack/operator.ts'

export const OPERATORS: Operator[] = [loki, openTelemetry, grafana, dapr, stackOver([loki, openTelemetry, grafana])]
