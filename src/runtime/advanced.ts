/** `keelson/advanced`: for takeovers, older API versions, certificates, and resources that are made of other resources. */
export { timestamp, truncate } from './api/conditions.ts'
export { IMMUTABLE, type Rule, ruled, staysSetOrUnset } from './api/fields.ts'
export { convert, isObserved, type MigrationContext, type OlderVersion, parseResource } from './api/kind.ts'
export { parseField, unknownFieldsIn, withoutDroppedNulls } from './api/parse.ts'
export { mergeFields, splitFields } from './api/versions.ts'
export {
  type Authority,
  type AuthorityOptions,
  type Issued,
  issuedIn,
  keepOrRenewAuthority,
  type Lifetimes,
} from './certificates/authority.ts'
export { parseBundle } from './certificates/pem.ts'
export { isLeftByMigration, ownsField } from './children/field-ownership.ts'
export {
  childSelector,
  claimingName,
  holdsGenerated,
  isMark,
  outlivesOwner,
  rivalFor,
  withoutMarks,
} from './children/marks.ts'
export type { Admission, Authorship, Grant, Patches, Rights, Takeover } from './controller.ts'
export { podVerdict } from './health/pods.ts'
export { type Standing, standingOf } from './health/standing.ts'
export type { PodNeeds, WatchSettings } from './operator.ts'
export { ifValid } from './problems.ts'
export { absenceOf } from './references.ts'
export { readResource, validateResource } from './render.ts'
export { warningsOf } from './status.ts'
export { Channel } from './sync/channel.ts'
export type { Amendment, Self } from './sync/self.ts'
export { inShard, viewed } from './watched-kinds.ts'
export type { Mutation, MutationContext } from './webhooks/mutation.ts'
