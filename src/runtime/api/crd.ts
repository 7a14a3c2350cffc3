import type * as z from 'zod'
import { plain } from '../../kube/json.ts'
import { CustomResourceDefinition, type Foreign, make } from '../../kube/kinds.ts'
import { groupOf, type Kind, versionOf } from '../../kube/objects.ts'
import { freeform } from './fields.ts'
import { type CustomKind, statusSchema } from './kind.ts'
import { openApiOf } from './openapi.ts'

export function crdName(kind: Kind): string {
  return `${kind.plural}.${groupOf(kind)}`
}

/** It has no `spec.conversion`: the running operator sets that, since only it knows its address and certificate. */
export function customResourceDefinition(kind: CustomKind): Foreign {
  const version = (name: string, spec: z.ZodType, extraStatus?: z.ZodRawShape): object => ({
    name,
    served: true,
    storage: name === versionOf(kind),
    additionalPrinterColumns: kind.columns,
    subresources: { status: {}, scale: kind.scale },
    schema: {
      openAPIV3Schema: {
        type: 'object',
        description: kind.description,
        properties: {
          apiVersion: { type: 'string' },
          kind: { type: 'string' },
          metadata: { type: 'object' },
          spec: openApiOf(spec),
          status: openApiOf(statusSchema(kind, extraStatus)),
        },
      },
    },
  })
  const older = (kind.olderVersions ?? []).map(
    ({ version: name, spec, extraStatus, deprecationWarning, fromCurrent }) => ({
      ...(deprecationWarning && { deprecated: true, deprecationWarning }),
      // A retired version stays listed, since a cluster that once stored it refuses a CRD without it.
      ...version(name, fromCurrent ? spec : freeform, extraStatus),
      served: fromCurrent !== undefined,
    }),
  )
  const { deprecationWarning } = kind
  const current = {
    ...(deprecationWarning && { deprecated: true, deprecationWarning }),
    ...version(versionOf(kind), kind.spec),
  }
  const spec = {
    group: groupOf(kind),
    scope: kind.namespaced ? 'Namespaced' : 'Cluster',
    names: {
      kind: kind.kind,
      listKind: `${kind.kind}List`,
      plural: kind.plural,
      singular: kind.kind.toLowerCase(),
      shortNames: kind.shortNames,
      categories: kind.categories,
    },
    versions: [...older, current],
  }
  return plain(make(CustomResourceDefinition, { name: crdName(kind) }, { spec }))
}
