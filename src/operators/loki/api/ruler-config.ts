import { defineKind, int32, int64, object, READY_COLUMNS, stringMap } from 'keelson'
import type { ObjectOf } from 'keelson/kube'
import * as z from 'zod'
import { v1beta1 } from './retired.ts'
import { promDuration } from './rules.ts'

const text = z.string()

const relabelSchema = object({
  sourceLabels: z.array(text).describe('The labels whose values are joined and matched.'),
  action: z
    .enum(['drop', 'hashmod', 'keep', 'labeldrop', 'labelkeep', 'labelmap', 'replace'])
    .default('replace')
    .describe('What the step does.'),
  separator: text.default(';').describe('Stands between the joined values.'),
  regex: text.default('(.*)').describe('What is matched.'),
  replacement: text.default('$1').describe('For replace and labelmap. It may name groups of regex.'),
  targetLabel: text.optional().describe('The label that replace and hashmod write.'),
  modulus: int64.optional().describe('For hashmod.'),
})

const alertmanagerSchema = object({
  endpoints: z.array(text).describe('The URLs of the Alertmanagers.'),
  ...object({
    externalUrl: text.describe('The start of the links in alerts. It has no effect in overrides.'),
    externalLabels: stringMap.describe('Added to every alert. They have no effect in overrides.'),
    enableV2: z.boolean().describe("Has no effect: Loki always uses version 2 of Alertmanager's API."),
    discovery: object({
      enableSRV: z.boolean().optional().describe('Takes the hosts of the endpoints for SRV records.'),
      refreshInterval: promDuration.default('1m').describe('How often they are looked up.'),
    }).describe('Finds Alertmanagers through DNS.'),
    notificationQueue: object({
      capacity: int32.default(10000).describe('The most alerts that wait.'),
      timeout: promDuration.default('10s').describe('For one request.'),
      forOutageTolerance: promDuration
        .default('1h')
        .describe('The longest outage after which pending alerts keep their age.'),
      forGracePeriod: promDuration.default('10m').describe('The least time that a restored alert stays pending.'),
      resendDelay: promDuration.default('1m').describe('The least time before an alert is sent again.'),
    }).describe('How alerts wait and are sent again.'),
    relabelConfigs: z.array(relabelSchema).describe("Steps that change alerts' labels before they are sent."),
    client: object({
      tls: object({
        caPath: text.describe('The CA to trust.'),
        certPath: text.describe('The client certificate.'),
        keyPath: text.describe('Its private key.'),
        serverName: text.describe("The name to expect in the server's certificate."),
        insecureSkipVerify: z.boolean().describe('Accepts any certificate.'),
      })
        .partial()
        .describe("Paths are those in the ruler's container."),
      basicAuth: object({
        username: text.describe("The user's name."),
        password: text.describe("The user's password."),
      })
        .partial()
        .describe('A login. The ruler gets it through a Secret.'),
      headerAuth: object({
        type: text.describe('Its scheme, such as Bearer.'),
        credentials: text.describe('What follows the scheme. The ruler gets it through a Secret.'),
        credentialsFile: text.describe('A file that contains it, in place of credentials.'),
      })
        .partial()
        .describe('The header Authorization.'),
    })
      .partial()
      .describe('How the ruler connects and signs in.'),
  }).partial().shape,
})

const remoteWriteSchema = object({
  enabled: z.boolean().optional().describe('Whether recorded metrics are sent.'),
  refreshPeriod: promDuration.default('10s').describe('How often the ruler applies changed settings.'),
  client: object({
    name: text.describe("Names it in the ruler's logs and metrics."),
    url: text.describe('Its address for remote write.'),
    authorization: z.enum(['basic', 'bearer']).describe('How the ruler signs in.'),
    authorizationSecretName: text.describe('Holds username and password, or bearer_token.'),
    timeout: promDuration.default('30s').describe('For one request.'),
    followRedirects: z.boolean().default(true).describe('Whether redirects are followed.'),
    additionalHeaders: stringMap.optional().describe('Sent with every request.'),
    proxyUrl: text.optional().describe('A proxy for these requests.'),
    relabelConfigs: z
      .array(relabelSchema)
      .optional()
      .describe('Steps that change or drop series before they are sent.'),
  })
    .optional()
    .describe('The receiver. It is required when enabled.'),
  queue: object({
    capacity: int32.default(2500).describe('The most samples that wait in a shard.'),
    minShards: int32.default(200).describe('The fewest parallel senders.'),
    maxShards: int32.default(200).describe('The most parallel senders.'),
    maxSamplesPerSend: int32.default(500).describe('The size of a full batch.'),
    batchSendDeadline: promDuration.default('5s').describe('How long a batch waits to fill.'),
    minBackOffPeriod: promDuration.default('30ms').describe('The wait before the first retry.'),
    maxBackOffPeriod: promDuration.default('100ms').describe('The longest wait between retries.'),
  })
    .optional()
    .describe('How samples are batched.'),
})

const specSchema = object({
  evaluationInterval: promDuration.default('1m').describe('How often rules are evaluated.'),
  pollInterval: promDuration.default('1m').describe('How often the ruler looks for changed rules.'),
  alertmanager: alertmanagerSchema.optional().describe('Where alerts go.'),
  remoteWrite: remoteWriteSchema.optional().describe('Where recorded metrics go.'),
  overrides: z
    .record(text, object({ alertmanager: alertmanagerSchema.optional().describe("Where this tenant's alerts go.") }))
    .optional()
    .describe('Another Alertmanager, by tenant.'),
})

export const RulerConfig = defineKind({
  apiVersion: 'loki.grafana.com/v1',
  kind: 'RulerConfig',
  plural: 'rulerconfigs',
  description: 'Settings for the ruler of the LokiStack with the same name and namespace.',
  spec: specSchema,
  status: {},
  columns: READY_COLUMNS,
  olderVersions: [v1beta1(specSchema)],
})

export type RulerConfig = ObjectOf<typeof RulerConfig>
export type Alertmanager = z.infer<typeof alertmanagerSchema>
export type RemoteWrite = z.infer<typeof remoteWriteSchema>
export type Relabel = z.infer<typeof relabelSchema>
