export interface OpenApiSchema {
  properties?: Record<string, OpenApiSchema>
  additionalProperties?: OpenApiSchema
  items?: OpenApiSchema
  [keyword: string]: unknown
}
