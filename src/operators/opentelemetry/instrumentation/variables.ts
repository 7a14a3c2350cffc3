import { fromField } from 'keelson/kube'
import type { IContainer, IEnvVar } from 'kubernetes-models/v1'
import { referenceTo } from '../injection/attributes.ts'
import type { Inherited } from './inherited.ts'

export const POD_IP = fromField('OTEL_POD_IP', 'status.podIP')
/** They come first, so that any other variable can refer to them. */
export const ADDRESSES = [fromField('OTEL_NODE_IP', 'status.hostIP'), POD_IP]

export type Variable =
  /** Set unless the container has it. */
  | { name: string; value: string }
  /** Appended to a runtime's options. */
  | { name: string; options: string }
  /** Put around a list of paths. */
  | { name: string; first?: string; last: string }

/** A container's variables, changed in place. The first to set a name wins, and `envFrom` counts as having set it. */
export class Variables {
  readonly #container: IContainer
  readonly #inherited: Inherited

  constructor(container: IContainer, inherited: Inherited = { names: new Set(), unknown: [] }) {
    this.#container = container
    this.#inherited = inherited
  }

  /** Of two entries with one name, the kubelet uses the later. */
  entry(name: string): IEnvVar | undefined {
    return this.#container.env?.findLast((variable) => variable.name === name)
  }

  has(name: string): boolean {
    return this.entry(name) !== undefined || this.#inherited.names.has(name)
  }

  add(...variables: IEnvVar[]): void {
    for (const variable of variables) if (!this.has(variable.name)) this.putLast(variable)
  }

  addFirst(...variables: IEnvVar[]): void {
    const absent = variables.filter(({ name }) => !this.entry(name))
    this.#container.env = [...absent, ...this.#others()]
  }

  /** Takes the place of the entry with that name, so that it can refer to all the others. */
  putLast(variable: IEnvVar): void {
    this.#container.env = [...this.#others(this.entry(variable.name)), { ...variable }]
  }

  /** @throws if a value of the user's cannot be kept */
  apply(variables: Variable[] = []): void {
    for (const variable of variables) {
      if ('value' in variable) this.add(variable)
      else if ('options' in variable) this.#extend(variable.name, (own) => `${own} ${variable.options}`)
      else this.#extend(variable.name, (own) => [variable.first, own, variable.last].filter(Boolean).join(':'))
    }
  }

  #extend(name: string, extended: (own: string) => string): void {
    const entry = this.entry(name)
    const { names, unknown } = this.#inherited
    if (entry?.valueFrom)
      throw new Error(`${name} uses valueFrom. Give that entry another name, and set ${name} to $(THAT_NAME)`)
    if (!entry && unknown[0]) throw new Error(`envFrom may set ${name}, which would be lost, and ${unknown[0]}`)
    // The kubelet resolves envFrom before env, so a variable can refer to the value that it hides.
    if (entry) entry.value = extended(entry.value ?? '')
    else this.putLast({ name, value: extended(names.has(name) ? referenceTo({ name }) : '') })
  }

  #others(entry?: IEnvVar): IEnvVar[] {
    return (this.#container.env ?? []).filter((variable) => variable !== entry)
  }
}
