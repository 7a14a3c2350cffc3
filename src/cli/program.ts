import type { Command } from 'commander'
import type { KubeObject } from '../kube/objects.ts'
import type { Operator } from '../runtime/controller/operator.ts'

/** Operators that ship together as one command and one image. */
export interface Program {
  /** Of the command. It also names the field manager, the installation, its Lease and its image, and with `-system` its namespace. */
  name: string
  version: string
  description?: string
  operators: Operator[]
  /** @internal What `manifests` adds for Prometheus and Grafana: under `all`, or under an operator's name. */
  monitoring?: Record<string, KubeObject[]>
  /** @internal Beside those that every program has. */
  commands?: ((root: Command, program: Program) => void)[]
  /** What `sandbox` should add to its instructions, given what it has applied and which operators were chosen. */
  sandboxHint?(applied: KubeObject[], chosen?: string[]): string | undefined
}
