/** On a LokiStack whose writers are known: their tenants, with commas between. A rule for any other gets a warning. */
export const WRITTEN_TENANTS_ANNOTATION = 'loki.keelson.dev/written-tenants'
