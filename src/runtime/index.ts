/** `keelson`: what an operator is written with. */
export * as z from 'zod'
export type { Condition, StatedCondition } from './api/conditions.ts'
export { duration, embedded, freeform, int32, int64, intOrString, object, stringMap } from './api/fields.ts'
export {
  type CommonStatus,
  type CustomKind,
  defineKind,
  type KindDefinition,
  type PrinterColumn,
  READY_COLUMNS,
  type Resource,
  type StatedStatus,
  type StatusFields,
} from './api/kind.ts'
export { inheritedLabels } from './children/labels.ts'
export { holdingGenerated, outlivingOwner } from './children/marks.ts'
export type { Computation, ListQuery, Outcome, ReadContext, RenderContext, ValidationContext } from './context.ts'
export { type Controller, type ControllerDefinition, defineController } from './controller.ts'
export { defineOperator, type Operator } from './operator.ts'
export { type Findings, InvalidInput, NotYet, type Problem } from './problems.ts'
export { type Reference, Referenced, valuesOf } from './references.ts'
export { readyCondition, reasonOf } from './status.ts'
export type { SyncContext } from './sync/context.ts'
export type { Attempt, Effect, EffectState } from './sync/effects.ts'
export { cached, type OwnedKind, optional, type ReadKind } from './watched-kinds.ts'
