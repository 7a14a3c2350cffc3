import type { IContainer, IPodSpec } from 'kubernetes-models/v1'
import type { AgentSpec, InstrumentationSpec } from '../api/instrumentation.ts'
import type { Variable } from './variables.ts'

/** One container that is being instrumented for one language. `pod` and `container` may be changed in place. */
export interface Target {
  pod: IPodSpec
  namespace: string
  container: IContainer
  /** Whether the pod has yet to get what the language's containers share. */
  isFirst: boolean
  serviceName: string
  spec: InstrumentationSpec
  /** The language's section of `spec`. */
  agent: AgentSpec
  /** Takes a key without its prefix. */
  annotation(key: string): string
}

/** How an agent's image and resources are configured. */
export interface Agent {
  field: 'java' | 'nodejs' | 'python' | 'dotnet' | 'go' | 'apacheHttpd' | 'nginx'
  /** Its spelling in the names of settings. */
  setting: 'Java' | 'Nodejs' | 'Python' | 'Dotnet' | 'Go' | 'ApacheHttpd' | 'Nginx'
  requests: { cpu: string; memory: string }
  /** Defaults of the section's other fields. */
  defaults?: Record<string, string>
  /** The version that renamed the HTTP attributes. No image is moved across it. */
  breakingVersion?: string
}

/** All that differs between languages. The hooks are called in this order, and one that throws skips the container. */
export interface Language {
  /** Its spelling in annotations. */
  name: string
  agent?: Agent
  /** Whether the agent can serve only containers that run as long as the pod. */
  refusesInitContainers?: boolean
  /** Adds a container in which the agent runs. That one then gets the variables, and there can be only one target. */
  companion?(target: Target): IContainer
  /** A variable by which the container shows that it has the agent already. */
  installedIf?: string
  /** Brings the agent's files into the container. */
  deliver?(target: Target): void
  /** Variables that win over `spec.env`. */
  searchPaths?(target: Target): Variable[]
  /** Variables that lose to `spec.env`, or add to it. */
  variables?(target: Target): Variable[]
  /** A variable without which the agent cannot start, and the annotation that sets it. */
  requires?: { variable: string; annotation: string }
}
