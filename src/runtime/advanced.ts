/** `keelson/advanced`: for takeovers, older API versions, certificates, and resources that are made of other resources. */
export { type StoredProblem, timestamp, truncate } from './api/conditions.ts'
export { hostPort, IMMUTABLE, type Rule, ruled, staysSetOrUnset } from './api/fields.ts'
export { convert, isObserved, type MigrationContext, type OlderVersion, parseResource } from './api/kind.ts'
export { parseField, unknownFieldsIn, withoutDroppedNulls } from './api/parse.ts'
export { repeatedIndexes, repeatedValues } from './api/repeats.ts'
export { mergeFields, splitFields } from './api/versions.ts'
export { isAutoscaled, isLeftByMigration, ownsField } from './apply/field-ownership.ts'
export { childSelector, heldHash, isRuntimeKey, otherOwnerOf, withoutRuntimeKeys } from './apply/metadata.ts'
export type { Sieve } from './cache/sieves.ts'
export {
  type CaOptions,
  type CertificateAuthority,
  type Issued,
  issuedIn,
  keepOrRenewCa,
  type Lifetimes,
} from './certificates/ca.ts'
export { parseBundle } from './certificates/pem.ts'
export type {
  Admission,
  Authorship,
  Dependent,
  Grant,
  Patches,
  Rbac,
  TakeoverOptions,
} from './controller/controller.ts'
export { ResourceCounter } from './controller/counter.ts'
export type { ResourceGauge } from './controller/gauge.ts'
export { INPUTS_ANNOTATION, inputsHash, restartingOnInputs } from './controller/inputs.ts'
export type { Mutation, MutationContext } from './controller/mutation.ts'
export type { OldProgram, PodNeeds, WatchSettings } from './controller/operator.ts'
export { ifValid, problemsOf } from './controller/problems.ts'
export { absenceOf } from './controller/references.ts'
export type { Amendment, Self } from './controller/sync-context.ts'
export { inShard, viewed } from './controller/watched-kinds.ts'
export { podHealth } from './health/pods.ts'
export { conditionOf, type Verdict, verdictOf, warningsOf } from './health/verdict.ts'
export { AUTHOR_ANNOTATION } from './rbac/authors.ts'
export { permissionsBeyond, rolesFor } from './rbac/permissions.ts'
export { editWarnings } from './render/edit-warnings.ts'
export { readResource, validateResource } from './render/validate.ts'
export { Channel } from './sync/channel.ts'
export { turn } from './turns.ts'
