// The Gateway API's own CRD checks the values when the HTTPRoute is applied. This one knows the names and the defaults.

import { int32, int64, object } from 'keelson'
import * as z from 'zod'

const text = z.string()
const texts = z.array(text)

const reference = { name: text, namespace: text.optional(), port: int32.optional() }
const backend = object({ ...reference, group: text.default(''), kind: text.default('Service') })

const headers = z.array(object({ name: text, value: text }))
const headerChanges = object({ add: headers, set: headers, remove: texts }).partial()
const pathChange = object({ type: text, replaceFullPath: text.optional(), replacePrefixMatch: text.optional() })

const filters = z.array(
  object({
    type: text,
    requestHeaderModifier: headerChanges,
    responseHeaderModifier: headerChanges,
    requestMirror: object({
      backendRef: backend,
      percent: int32.optional(),
      fraction: object({ numerator: int32, denominator: int32.default(100) }).optional(),
    }),
    requestRedirect: object({
      scheme: text,
      hostname: text,
      port: int32,
      path: pathChange,
      statusCode: z.int().default(302),
    }).partial(),
    urlRewrite: object({ hostname: text, path: pathChange }).partial(),
    cors: object({
      allowOrigins: texts,
      allowMethods: texts,
      allowHeaders: texts,
      allowCredentials: z.boolean(),
      exposeHeaders: texts,
      maxAge: int32.default(5),
    }).partial(),
    externalAuth: object({
      protocol: text,
      backendRef: backend,
      grpc: object({ allowedHeaders: texts }).partial(),
      http: object({ path: text, allowedHeaders: texts, allowedResponseHeaders: texts }).partial(),
      forwardBody: object({ maxSize: z.int() }).partial(),
    }).partial(),
    extensionRef: object({ group: text, kind: text, name: text }),
  }).partial(),
)

const EVERY_PATH = { type: 'PathPrefix', value: '/' }
const valueMatches = z.array(object({ type: text.default('Exact'), name: text, value: text }))

const match = object({
  path: object({ type: text.default(EVERY_PATH.type), value: text.default(EVERY_PATH.value) }).default(EVERY_PATH),
  method: text,
  headers: valueMatches,
  queryParams: valueMatches,
}).partial()

const rule = object({
  name: text,
  matches: z.array(match).default([{ path: EVERY_PATH }]),
  filters,
  backendRefs: z.array(backend.extend({ weight: int32.default(1), filters: filters.optional() })),
  timeouts: object({ request: text, backendRequest: text }).partial(),
  retry: object({ attempts: int64, backoff: text, codes: z.array(int64) }).partial(),
  sessionPersistence: object({
    type: text.default('Cookie'),
    sessionName: text,
    absoluteTimeout: text,
    cookieConfig: object({ lifetimeType: text.default('Session') }),
  }).partial(),
}).partial()

export const httpRouteSpec = object({
  parentRefs: z.array(
    object({
      ...reference,
      group: text.default('gateway.networking.k8s.io'),
      kind: text.default('Gateway'),
      sectionName: text.optional(),
    }),
  ),
  useDefaultGateways: text,
  hostnames: texts,
  rules: z.array(rule),
}).partial()
