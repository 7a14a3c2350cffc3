import { messageOf } from '../../kube/errors.ts'
import { describe, isKind } from '../../kube/objects.ts'
import { type CustomKind, convert, type Resource } from '../api/kind.ts'
import type { Route } from './server.ts'

interface ConversionRequest {
  desiredAPIVersion: string
  objects: Resource[]
}

export function conversionRoute(kinds: CustomKind[]): Route {
  const convertOne = (resource: Resource, apiVersion: string): Resource => {
    const kind = kinds.find((candidate) => isKind(candidate, resource))
    if (!kind) throw new Error(`this operator does not convert ${resource.kind}`)
    try {
      return convert(kind, resource, apiVersion)
    } catch (cause) {
      throw new Error(`${describe(resource)}: ${messageOf(cause)}`, { cause })
    }
  }
  return {
    reviews: 'ConversionReview',
    answer({ desiredAPIVersion, objects }: ConversionRequest) {
      try {
        return {
          convertedObjects: objects.map((resource) => convertOne(resource, desiredAPIVersion)),
          result: { status: 'Success' },
        }
      } catch (error) {
        return { result: { status: 'Failure', message: messageOf(error) } }
      }
    },
  }
}
