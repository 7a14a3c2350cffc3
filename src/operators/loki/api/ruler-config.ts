import { defineKind, int32, int64, object, READY_COLUMNS, stringMap } from 'keelson'
import type { ObjectOf } from 'keelson/kube'
import * as z from 'zod'
import { v1beta1 } from './retired.ts'
import { promDuration } from './rules.ts'

const text = z.string()

const relabelSchema = object({
  sourceLabels: z.array(text),
  action: z.enum(['drop', 'hashmod', 'keep', 'labeldrop', 'labelkeep', 'labelmap', 'replace']).default('replace'),
  separator: text.default(';'),
  regex: text.default('(.*)'),
  replacement: text.default('$1'),
  targetLabel: text.optional(),
  modulus: int64.optional(),
})

const alertmanagerSchema = object({
  endpoints: z.array(text),
  ...object({
    externalUrl: text,
    externalLabels: stringMap,
    enableV2: z.boolean(),
    discovery: object({ enableSRV: z.boolean().optional(), refreshInterval: promDuration.default('1m') }),
    notificationQueue: object({
      capacity: int32.default(10000),
      timeout: promDuration.default('10s'),
      forOutageTolerance: promDuration.default('1h'),
      forGracePeriod: promDuration.default('10m'),
      resendDelay: promDuration.default('1m'),
    }),
    relabelConfigs: z.array(relabelSchema),
    client: object({
      tls: object({
        caPath: text,
        certPath: text,
        keyPath: text,
        serverName: text,
        insecureSkipVerify: z.boolean(),
      }).partial(),
      basicAuth: object({ username: text, password: text }).partial(),
      headerAuth: object({ type: text, credentials: text, credentialsFile: text }).partial(),
    }).partial(),
  }).partial().shape,
})

const remoteWriteSchema = object({
  enabled: z.boolean().optional(),
  refreshPeriod: promDuration.default('10s'),
  client: object({
    name: text,
    url: text,
    authorization: z.enum(['basic', 'bearer']),
    authorizationSecretName: text.describe('Holds username and password, or bearer_token.'),
    timeout: promDuration.default('30s'),
    followRedirects: z.boolean().default(true),
    additionalHeaders: stringMap.optional(),
    proxyUrl: text.optional(),
    relabelConfigs: z.array(relabelSchema).optional(),
  }).optional(),
  queue: object({
    capacity: int32.default(2500),
    minShards: int32.default(200),
    maxShards: int32.default(200),
    maxSamplesPerSend: int32.default(500),
    batchSendDeadline: promDuration.default('5s'),
    minBackOffPeriod: promDuration.default('30ms'),
    maxBackOffPeriod: promDuration.default('100ms'),
  }).optional(),
})

const specSchema = object({
  evaluationInterval: promDuration.default('1m').describe('How often rules are evaluated.'),
  pollInterval: promDuration.default('1m').describe('How often the ruler looks for changed rules.'),
  alertmanager: alertmanagerSchema.optional().describe('Where alerts go.'),
  remoteWrite: remoteWriteSchema.optional().describe('Where recorded metrics go.'),
  overrides: z
    .record(text, object({ alertmanager: alertmanagerSchema.optional() }))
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
