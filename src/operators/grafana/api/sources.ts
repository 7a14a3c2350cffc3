import { duration, object } from 'keelson'
import * as z from 'zod'
import { keySelector, valueSource } from './common.ts'

const bytes = z.string().meta({ format: 'byte' })

const oci = object({
  reference: z
    .string()
    .min(3)
    .max(512)
    .regex(
      /^[^:@]+(:[0-9]+\/[^:@]+)?(:[^:@/]+|(:[^:@/]+)?@sha256:[a-fA-F0-9]{64})$/,
      'must end in a tag or a digest, as in registry.example/team/boards:v1',
    )
    .describe('The registry, the repository, and a tag or a sha256 digest.'),
  path: z.string().min(1).max(512).describe('The title of a layer, or a file inside a tar layer.'),
  pullSecretRef: object({ name: z.string().default('').describe('A Secret in this namespace.') })
    .optional()
    .describe('A Secret of type kubernetes.io/dockerconfigjson in this namespace.'),
  insecurePlainHTTP: z.boolean().optional().describe('Reaches the registry without TLS.'),
})

/** Where the model of a dashboard or a library panel comes from. Exactly one source must be set. */
export const sourceFields = {
  json: z.string().optional().describe('The model as JSON text.'),
  gzipJson: bytes.optional().describe('The model, gzipped and then encoded as base64.'),
  configMapRef: keySelector.optional().describe('The key of a ConfigMap in this namespace that contains the model.'),
  url: z
    .string()
    .regex(/^https?:\/\/.+$/, 'must start with http:// or https://')
    .optional()
    .describe('Where to download the model.'),
  urlAuthorization: object({
    basicAuth: object({
      username: keySelector.optional().describe("Where the user's name is."),
      password: keySelector.optional().describe('Where the password is.'),
    })
      .optional()
      .describe('A login for the server.'),
  })
    .optional()
    .describe('The keys of Secrets in this namespace that hold the credentials for url.'),
  grafanaCom: object({
    id: z.int().describe('Its number there.'),
    revision: z.int().optional().describe('Default: the highest.'),
  })
    .optional()
    .describe('A dashboard published on grafana.com.'),
  oci: oci.optional().describe('A file in an OCI artifact or a container image.'),
  jsonnet: z.string().optional().describe('A Jsonnet program that gives the model. It may import grafonnet-lib.'),
  jsonnetLib: object({
    fileName: z.string().describe('The file to evaluate.'),
    gzipJsonnetProject: bytes.describe('The project as a .tar.gz, encoded as base64.'),
    jPath: z.array(z.string()).optional().describe('Folders of the project in which imports are also looked for.'),
  })
    .optional()
    .describe('A Jsonnet project that gives the model.'),
  envs: z
    .array(
      object({
        name: z.string().describe('What std.extVar calls it.'),
        value: z.string().optional().describe('Its text.'),
        valueFrom: valueSource.optional().describe('Where its text is.'),
      }),
    )
    .optional()
    .describe('External variables for Jsonnet. They win over envFrom.'),
  envFrom: z.array(valueSource).optional().describe('External variables for Jsonnet, each named as its key.'),
  contentCacheDuration: duration
    .optional()
    .describe(
      'How long a downloaded model is used before it is downloaded again. Default: for ever, or the resync period for an OCI tag and the highest revision.',
    ),
  datasources: z
    .array(
      object({
        inputName: z.string().describe('The name of the placeholder.'),
        datasourceName: z.string().describe('What takes its place.'),
      }),
    )
    .optional()
    .describe('Replaces each ${inputName} in the model with its datasourceName.'),
}

export type SourceSpec = z.infer<z.ZodObject<typeof sourceFields>> & {
  /** By path, further files that `jsonnet` may import. Only a legacy Grafana offers any. */
  libraries?: Record<string, string>
}

export const variables = z
  .array(
    object({
      name: z.string().min(1).describe("The variable's name."),
      value: z.string().describe('The value to select.'),
    }),
  )
  .describe("Sets the selected value of the model's template variables, by name.")

export type Variable = z.infer<typeof variables>[number]
