// The Gateway API's own CRD checks the values when the HTTPRoute is applied. This one knows the names and the defaults.

import { int32, int64, object } from 'keelson'
import * as z from 'zod'

const text = z.string()
const texts = z.array(text)

const reference = {
  name: text.describe("The object's name."),
  namespace: text.optional().describe("Default: the route's."),
  port: int32.optional().describe('One of its ports.'),
}
const backend = object({
  ...reference,
  group: text.default('').describe('Its API group.'),
  kind: text.default('Service').describe('Its kind.'),
})

const headers = z.array(object({ name: text.describe('The header.'), value: text.describe('Its value.') }))
const headerChanges = object({
  add: headers.describe('Headers to append.'),
  set: headers.describe('Headers to overwrite.'),
  remove: texts.describe('Headers to drop.'),
}).partial()
const pathChange = object({
  type: text.describe('ReplaceFullPath or ReplacePrefixMatch.'),
  replaceFullPath: text.optional().describe('The new path.'),
  replacePrefixMatch: text.optional().describe('The new prefix.'),
})

const filters = z.array(
  object({
    type: text.describe('Which of the other fields counts.'),
    requestHeaderModifier: headerChanges.describe("Changes the request's headers."),
    responseHeaderModifier: headerChanges.describe("Changes the response's headers."),
    requestMirror: object({
      backendRef: backend.describe('Where copies go.'),
      percent: int32.optional().describe('How many are copied.'),
      fraction: object({
        numerator: int32.describe('How many are copied out of each denominator.'),
        denominator: int32.default(100).describe('The whole.'),
      })
        .optional()
        .describe('In place of percent.'),
    }).describe('Copies requests elsewhere.'),
    requestRedirect: object({
      scheme: text.describe('The new scheme.'),
      hostname: text.describe('The new host.'),
      port: int32.describe('The new port.'),
      path: pathChange.describe('The new path.'),
      statusCode: z.int().default(302).describe("The redirect's status."),
    })
      .partial()
      .describe('Answers with a redirect.'),
    urlRewrite: object({ hostname: text.describe('The new host.'), path: pathChange.describe('The new path.') })
      .partial()
      .describe('Changes the URL on the way.'),
    cors: object({
      allowOrigins: texts.describe('Which origins.'),
      allowMethods: texts.describe('Methods that they may use.'),
      allowHeaders: texts.describe('Headers that they may send.'),
      allowCredentials: z.boolean().describe('Whether they may send credentials.'),
      exposeHeaders: texts.describe('Headers that they may read.'),
      maxAge: int32.default(5).describe('Seconds for which browsers remember this.'),
    })
      .partial()
      .describe('What pages of other origins may do.'),
    externalAuth: object({
      protocol: text.describe('HTTP or GRPC.'),
      backendRef: backend.describe('That server.'),
      grpc: object({ allowedHeaders: texts.describe('Headers that the server gets.') })
        .partial()
        .describe('For protocol GRPC.'),
      http: object({
        path: text.describe("Goes before the request's path."),
        allowedHeaders: texts.describe('Headers that the server gets.'),
        allowedResponseHeaders: texts.describe('Its headers that Grafana gets.'),
      })
        .partial()
        .describe('For protocol HTTP.'),
      forwardBody: object({ maxSize: z.int().describe('The most bytes.') })
        .partial()
        .describe('Sends it the body too.'),
    })
      .partial()
      .describe('Asks a server about each request.'),
    extensionRef: object({
      group: text.describe('Its API group.'),
      kind: text.describe('Its kind.'),
      name: text.describe('Its name.'),
    }).describe("A filter of the Gateway's own."),
  }).partial(),
)

const EVERY_PATH = { type: 'PathPrefix', value: '/' }
const valueMatches = z.array(
  object({
    type: text.default('Exact').describe('Exact or RegularExpression.'),
    name: text.describe('What is compared.'),
    value: text.describe('What it must be.'),
  }),
)

const match = object({
  path: object({
    type: text.default(EVERY_PATH.type).describe('Exact, PathPrefix or RegularExpression.'),
    value: text.default(EVERY_PATH.value).describe('What it is compared with.'),
  })
    .default(EVERY_PATH)
    .describe('By path.'),
  method: text.describe('By method.'),
  headers: valueMatches.describe('By headers.'),
  queryParams: valueMatches.describe('By query parameters.'),
}).partial()

const rule = object({
  name: text.describe("The rule's name."),
  matches: z
    .array(match)
    .default([{ path: EVERY_PATH }])
    .describe('It takes requests that fit any of these.'),
  filters: filters.describe('Changes on the way.'),
  backendRefs: z
    .array(
      backend.extend({
        weight: int32.default(1).describe('Its share of the requests.'),
        filters: filters.optional().describe('Changes on the way to this one.'),
      }),
    )
    .describe('Where requests go.'),
  timeouts: object({ request: text.describe('For the whole request.'), backendRequest: text.describe('For one try.') })
    .partial()
    .describe('Limits on time.'),
  retry: object({
    attempts: int64.describe('The most repeats.'),
    backoff: text.describe('The least wait between them.'),
    codes: z.array(int64).describe('Statuses that count as failed.'),
  })
    .partial()
    .describe('Repeats failed requests.'),
  sessionPersistence: object({
    type: text.default('Cookie').describe('Cookie or Header.'),
    sessionName: text.describe('The name of that cookie or header.'),
    absoluteTimeout: text.describe('How long a session lasts.'),
    cookieConfig: object({ lifetimeType: text.default('Session').describe('Session or Permanent.') }).describe(
      'For type Cookie.',
    ),
  })
    .partial()
    .describe('Keeps a client with one pod.'),
}).partial()

export const httpRouteSpec = object({
  parentRefs: z
    .array(
      object({
        ...reference,
        group: text.default('gateway.networking.k8s.io').describe('Its API group.'),
        kind: text.default('Gateway').describe('Its kind.'),
        sectionName: text.optional().describe('One of its listeners.'),
      }),
    )
    .describe('The Gateways to attach to.'),
  useDefaultGateways: text.describe('Whether default Gateways take it too.'),
  hostnames: texts.describe('The hosts to answer for.'),
  rules: z.array(rule).describe("Default: every path goes to Grafana's Service."),
}).partial()
