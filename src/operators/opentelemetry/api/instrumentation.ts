import { defineKind, embedded, intOrString, object, stringMap } from 'keelson'
import type { ObjectOf } from 'keelson/kube'
import type * as core from 'kubernetes-models/v1'
import * as z from 'zod'
import { injectionStatus, podSelector, rollout } from './injection.ts'

const variables = z.array(embedded<core.IEnvVar>('EnvVar'))
const securityContext = embedded<core.ISecurityContext>('SecurityContext')
const resources = embedded<core.IResourceRequirements>('ResourceRequirements').describe(
  'Requests and limits of the containers that bring the agent.',
)
const path = z
  .string()
  .max(256)
  .regex(/^[A-Za-z0-9._/-]*$/, 'may hold only letters, digits and . _ / -')

const agentFields = {
  image: z.string().describe("The image that contains the agent. Defaults to the operator's, and then follows it."),
  env: variables.describe("Variables for this language. They win over spec.env, and lose to the container's own."),
  volumeLimitSize: intOrString.describe('The size limit of the emptyDir that the agent is copied to. Default 200Mi.'),
  volumeClaimTemplate: embedded<core.IPersistentVolumeClaimTemplate>('PersistentVolumeClaimTemplate').describe(
    'An ephemeral volume to use in place of that emptyDir.',
  ),
}
const agent = object({ ...agentFields, resourceRequirements: resources })
const attrs = variables.describe("Directives of the module, by name. They win over the operator's.")

const spec = object({
  exporter: object({
    endpoint: z.string().describe('Where the SDKs send OTLP.'),
    tls: object({
      secretName: z.string().describe("A Secret in the pod's namespace to mount."),
      configMapName: z.string().describe("A ConfigMap in the pod's namespace to mount, for ca_file."),
      ca_file: z.string().describe('The CA: a key of the ConfigMap, else of the Secret, or an absolute path.'),
      cert_file: z.string().describe('The client certificate: a key of the Secret, or an absolute path.'),
      key_file: z.string().describe('Its private key: a key of the Secret, or an absolute path.'),
    })
      .partial()
      .describe('Certificates for that connection.'),
  })
    .partial()
    .describe('Where telemetry goes.'),
  propagators: z
    .array(z.enum(['tracecontext', 'baggage', 'b3', 'b3multi', 'jaeger', 'xray', 'ottrace', 'none']))
    .describe('The formats in which context travels between services.'),
  sampler: object({
    type: z
      .enum([
        'always_on',
        'always_off',
        'traceidratio',
        'parentbased_always_on',
        'parentbased_always_off',
        'parentbased_traceidratio',
        'jaeger_remote',
        'parentbased_jaeger_remote',
        'xray',
      ])
      .describe("The sampler's name."),
    argument: z.string().describe('A ratio from 0 to 1, or key=value pairs for a Jaeger remote sampler.'),
  })
    .partial()
    .describe('Which traces are kept.'),
  resource: object({
    resourceAttributes: stringMap.describe('Attributes for all telemetry. Any other source wins over them.'),
    addK8sUIDAttributes: z.boolean().describe('Add the UIDs of the pod and its owners.'),
  })
    .partial()
    .describe('Attributes that say where telemetry comes from.'),
  defaults: object({
    useLabelsForResourceAttributes: z
      .boolean()
      .describe("Take the service's name and version from the pod's app.kubernetes.io labels."),
  })
    .partial()
    .describe("Where the service's name and version come from."),
  env: variables.describe('Variables for every language.'),
  imagePullPolicy: z.string().describe("The pull policy of the agents' images."),
  initContainerSecurityContext: securityContext.describe(
    "For the init containers that bring an agent. Defaults to the instrumented container's.",
  ),
  selector: podSelector
    .extend({
      language: z
        .enum(['java', 'nodejs', 'python', 'dotnet', 'go', 'apache-httpd', 'nginx', 'sdk'])
        .describe('What those pods get.'),
      containers: z.array(z.string()).optional().describe('The containers that get it. Default: the first.'),
    })
    .describe('Picks pods by label, as if they had the annotation.'),
  rollout: rollout.describe('Whether Keelson restarts workloads that are stale or were missed.'),

  java: object({
    ...agentFields,
    resources,
    extensions: z
      .array(
        object({
          image: z.string().describe('The image that contains it.'),
          dir: z.string().describe('The folder in the image that contains the JARs.'),
        }),
      )
      .describe('Extensions of the agent. Of two files with one name, the later wins.'),
  })
    .partial()
    .describe('The Java agent.'),
  nodejs: agent.partial().describe('The Node.js agent.'),
  python: agent.partial().describe('The Python agent.'),
  dotnet: agent.partial().describe('The .NET agent.'),
  go: agent
    .extend({ securityContext: securityContext.describe("For the agent's container. Default: privileged, as root.") })
    .partial()
    .describe('The Go agent, which runs in a container of its own.'),
  apacheHttpd: agent
    .extend({
      attrs,
      version: z.string().describe('The version of the server: 2.4, the default, or 2.2.'),
      configPath: path.describe('The folder that contains httpd.conf. Default /usr/local/apache2/conf.'),
    })
    .partial()
    .describe('The module for Apache HTTP Server.'),
  nginx: agent
    .extend({ attrs, configFile: path.describe('The main configuration file. Default /etc/nginx/nginx.conf.') })
    .partial()
    .describe('The module for nginx.'),
}).partial()

export const Instrumentation = defineKind({
  apiVersion: 'opentelemetry.io/v1alpha1',
  kind: 'Instrumentation',
  plural: 'instrumentations',
  shortNames: ['otelinst', 'otelinsts'],
  description: 'The agents and SDK settings that are injected into pods that ask for them by annotation.',
  spec: spec.prefault({}),
  status: {
    injection: injectionStatus.optional().describe('The workloads that it goes into.'),
    upgradeBlockedVersions: stringMap
      .optional()
      .describe("By language, why an image has not followed the operator's default."),
  },
  columns: [
    { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' },
    { name: 'Endpoint', type: 'string', jsonPath: '.spec.exporter.endpoint' },
    { name: 'Sampler', type: 'string', jsonPath: '.spec.sampler.type' },
    { name: 'Sampler Arg', type: 'string', jsonPath: '.spec.sampler.argument' },
    ...['Current', 'Stale', 'Missed'].map((name) => ({
      name,
      type: 'integer' as const,
      jsonPath: `.status.injection.${name.toLowerCase()}`,
    })),
  ],
})

export type Instrumentation = ObjectOf<typeof Instrumentation>
export type InstrumentationSpec = z.output<typeof spec>

/** What the sections of all languages have in common. Java alone calls its requirements `resources`. */
export type AgentSpec = Partial<z.output<typeof agent>> & { resources?: core.IResourceRequirements }
