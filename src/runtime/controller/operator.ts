import type { IVolume } from 'kubernetes-models/v1'
import type * as z from 'zod'
import type { Predecessor } from '../takeover/predecessor.ts'
import type { Controller } from './controller.ts'

/** The scope as the user wrote it. */
export interface WatchSettings {
  watchNamespace?: string
  watchNamespaceSelector?: string
  watchLabelSelectors?: string
}

/** What `manifests` adds to the pods for one operator. */
export interface PodNeeds {
  /** Values of its settings that are paths in the image. */
  settings?: Record<string, string>
  /** By where they are mounted. */
  volumes?: Record<string, IVolume>
  /** A setting that names a file. `manifests --NAME-config FILE` then carries that file into the pods. */
  configFile?: { setting: string; description: string }
}

/** The program that an operator replaces. A flag or variable of its that `run` has too needs no entry. */
export interface OldProgram {
  /** The last part of its image's repository, or its program's file, or its label `app.kubernetes.io/name`. */
  names: string[]
  /** Our flags for what it does by default and we do not. */
  defaults?: string[]
  /** By a variable's name, which also stands for its flag, or by a flag's without dashes: the flags that do the same, or undefined if none does. */
  equals?: Record<string, (value: string) => string[] | undefined>
  /** Those whose value is a list with commas, of which each item is judged alone. */
  lists?: string[]
}

/** Controllers that are switched on together, and the settings that they share. */
export interface Operator<Settings extends z.ZodObject = z.ZodObject> {
  name: string
  /**
   * Each field becomes a flag of `run` and `render`: `collectorImage` is `--collector-image`. It needs a default and a
   * description. `.meta({ env })` also reads it from a variable, and a list is a flag that may be repeated.
   */
  settings: Settings
  /** Its controllers run `helm` from `PATH`, so the sandbox has to provide that. */
  runsHelm?: boolean
  /** The same for `jsonnet`. */
  runsJsonnet?: boolean
  pod?: PodNeeds
  /** What `run` should log at its start, such as a setting that it cannot honour. */
  notices?(settings: z.output<Settings>): string[]
  /** The operator that this one takes over from. Its Lease may be named for what it watches. */
  replaces?(watched: WatchSettings): Omit<Predecessor, 'name'>
  /** How `takeover` finds that operator, and reads its settings. */
  oldProgram?: OldProgram
  /** For the `images` command: all that it gives to a resource that names none. */
  images?(settings: z.output<Settings>): string[]
  controllers(settings: z.output<Settings>): Controller[]
}

/**
 * Declares an operator, whose settings then type `controllers`.
 *
 * @example
 * const greeter = defineOperator({
 *   name: 'greeter',
 *   settings: z.object({ greeting: z.string().default('Hello').describe('how to start') }),
 *   controllers: (settings) => [greetings],
 * })
 */
export function defineOperator<Settings extends z.ZodObject>(operator: Operator<Settings>): Operator<Settings> {
  return operator
}

export function flagOf(setting: string): string {
  return `--${setting.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`
}
