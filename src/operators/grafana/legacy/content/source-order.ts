/** A legacy dashboard may have several sources. The first that answers counts. */
export const SOURCE_ORDER = [
  'grafanaCom',
  'url',
  'configMapRef',
  'gzipConfigMapRef',
  'gzipJson',
  'json',
  'jsonnet',
] as const
