import type { Operator } from '../runtime/operator.ts'
import { openTelemetry } from './opentelemetry/operator.ts'

export const OPERATORS: Operator[] = [openTelemetry]
