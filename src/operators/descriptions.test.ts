import { expect, it } from 'vitest'
import { defaultControllers } from '../install/manifests.ts'
import { statusSchema } from '../runtime/api/kind.ts'
import { openApiOf } from '../runtime/api/openapi.ts'
import { LegacyGrafana } from './grafana/legacy/api/grafana.ts'
import { OPERATORS } from './index.ts'

function undescribed(schema, path) {
  const { properties = {}, items, additionalProperties } = schema
  const inner = items ?? additionalProperties
  return [
    ...(inner ? undescribed(inner, path) : []),
    ...Object.entries(properties).flatMap(([name, field]) => [
      ...(field.description ? [] : [`${path}.${name}`]),
      ...undescribed(field, `${path}.${name}`),
    ]),
  ]
}

const kinds = OPERATORS.flatMap((operator) => defaultControllers(operator)).map((controller) => controller.for)

it.each(kinds)('describes every field of $kind in $apiVersion, for the reference', (kind) => {
  // Those are the keys of grafana.ini, which Grafana's manual describes.
  const isIniKey = (path) => kind.spec === LegacyGrafana.spec && path.startsWith('spec.config.')
  const paths = [...undescribed(openApiOf(kind.spec), 'spec'), ...undescribed(openApiOf(statusSchema(kind)), 'status')]
  expect(paths.filter((path) => !isIniKey(path))).toEqual([])
})
