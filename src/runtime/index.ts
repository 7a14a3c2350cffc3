/** `keelson`: what an operator is written with. */
export * as z from 'zod'
export type { Condition, StatedCondition } from './api/conditions.ts'
export { duration, embedded, freeform, int32, int64, intOrString, object, stringMap } from './api/fields.ts'
export { type Fields, type ForeignResource, foreign, partial } from './api/foreign.ts'
export {
  type CommonStatus,
  type CustomKind,
  defineKind,
  type KindDefinition,
  olderSpec,
  type PrinterColumn,
  READY_COLUMNS,
  type Resource,
  type StatedStatus,
  type StatusFields,
} from './api/kind.ts'
export { inheritedLabels } from './apply/labels.ts'
export { type ChildPolicy, holdingGenerated, policyOf, withPolicy } from './controller/child-policy.ts'
export type {
  Computation,
  HookContext,
  ListQuery,
  Log,
  ReadContext,
  RenderContext,
  ValidationContext,
} from './controller/context.ts'
export { type Controller, type ControllerDefinition, defineController } from './controller/controller.ts'
export { defineOperator, type Operator } from './controller/operator.ts'
export {
  type Finding,
  type Findings,
  InvalidInput,
  type Problem,
  ProblemError,
  type Severity,
} from './controller/problems.ts'
export { type Reference, Referenced, valuesOf } from './controller/references.ts'
export type { Result, State } from './controller/result.ts'
export type { SyncContext } from './controller/sync-context.ts'
export { cached, optional, type WatchedKind } from './controller/watched-kinds.ts'
export type { EffectClient } from './sync/client.ts'
export type { Attempt, Effect, EffectState } from './sync/effects.ts'
