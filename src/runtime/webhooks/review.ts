/** What the parts of admission have in common. */
import type { Client } from '../../kube/client.ts'
import type { StringMap } from '../../kube/objects.ts'
import type { Resource } from '../api/kind.ts'
import type { Caches } from '../cache/caches.ts'
import type { Controller } from '../controller/controller.ts'
import { ifValid, type Problem } from '../controller/problems.ts'
import type { Authors } from '../rbac/authors.ts'
import type { GrantChecker, UserInfo } from '../rbac/grants.ts'
import { readResource } from '../render/validate.ts'

export interface Review {
  object: Resource
  previous?: Resource
  author: UserInfo
  /** False for an update of metadata alone, which is always admitted, so that an invalid resource can still be deleted. */
  specChanged: boolean
  warnings: Problem[]
  signal: AbortSignal
}

export interface AdmissionServices {
  client: Client
  caches: Caches
  /** This and the next are absent when authors are trusted. */
  grants?: GrantChecker
  authors?: Authors
  /** All that run, since a child may be a resource of another. */
  controllers: Controller[]
}

export function annotated(object: Resource, added?: StringMap): Resource {
  if (!added) return object
  return { ...object, metadata: { ...object.metadata, annotations: { ...object.metadata.annotations, ...added } } }
}

export function readIfValid(controller: Controller, object: Resource): Resource | undefined {
  return ifValid(() => readResource(controller, object))
}
