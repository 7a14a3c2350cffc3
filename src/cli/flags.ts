import { type Command, InvalidArgumentError, Option } from 'commander'
import * as z from 'zod'
import { groupOf } from '../kube/objects.ts'
import type { Controller } from '../runtime/controller/controller.ts'
import { flagOf, type Operator, type WatchSettings } from '../runtime/controller/operator.ts'

export interface OperatorFlags extends WatchSettings, Record<string, unknown> {
  operators?: string[]
  takeover?: boolean
  /** Each as OPERATOR=NAME. */
  oldLease?: string[]
}

export function addOperatorChoice(command: Command, operators: Operator[]): void {
  const names = operators.map(({ name }) => name)
  command.option('--operators <names>', `some of ${names.join(',')} (default: all)`, (value) => {
    const chosen = value.split(',').map((name) => name.trim())
    const unknown = chosen.find((name) => !names.includes(name))
    if (unknown !== undefined)
      throw new InvalidArgumentError(`There is no operator "${unknown}". Choose from ${names.join(', ')}.`)
    return chosen
  })
}

/** @param fromEnvironment whether a setting may also come from its variable */
export function addSettingFlags(
  command: Command,
  operators: Operator[],
  { fromEnvironment }: { fromEnvironment: boolean },
): void {
  for (const operator of operators) {
    for (const [name, schema] of Object.entries(operator.settings.shape)) {
      // Operators that name the same setting share its flag, and each has its own default.
      if (command.options.some(({ long }) => long === flagOf(name))) continue
      const { type, description, env, valueIsOptional } = describeSetting(schema)
      const value = valueIsOptional ? ' [value]' : type === 'boolean' ? '' : ' <value>'
      const option = new Option(`${flagOf(name)}${value}`, description).helpGroup(`Settings of ${operator.name}:`)
      if (type === 'array')
        option.argParser((value, earlier: string[] = []) => [...earlier, ...splitIfFromVariable(value, env)])
      command.addOption(fromEnvironment && typeof env === 'string' ? option.env(env) : option)
    }
  }
}

/** The command line that gives these values of the operators' settings. */
export function asFlags(operators: Operator[], values: OperatorFlags): string[] {
  const names = new Set(operators.flatMap(({ settings }) => Object.keys(settings.shape)))
  return [...names].flatMap((name) =>
    [values[name] ?? []].flat().map((value) => (value === true ? flagOf(name) : `${flagOf(name)}=${value}`)),
  )
}

export function describeSetting(schema: z.ZodType): z.core.JSONSchema.BaseSchema {
  return z.toJSONSchema(schema, { io: 'input' })
}

/** A flag can be repeated and a variable cannot, so there commas separate the values. */
function splitIfFromVariable(value: string, variable: unknown): string[] {
  return typeof variable === 'string' && process.env[variable] === value ? value.split(',').filter(Boolean) : [value]
}

export function controllersFor(operators: Operator[], flags: OperatorFlags = {}): Controller[] {
  return configure(operators, flags).controllers
}

export function configure(
  operators: Operator[],
  flags: OperatorFlags,
): { controllers: Controller[]; notices: string[]; images: string[] } {
  // An empty variable, as a chart leaves it, means the default.
  const given = Object.fromEntries(Object.entries(flags).filter(([, value]) => value !== ''))
  const chosen = operators
    .filter(({ name }) => flags.operators?.includes(name) ?? true)
    .map((operator) => {
      const { data, error } = operator.settings.safeParse(given)
      if (error)
        throw new Error(error.issues.map(({ path, message }) => `${flagOf(String(path[0]))}: ${message}`).join('; '))
      return { operator, settings: data }
    })
  return {
    controllers: chosen.flatMap(({ operator, settings }) => {
      const predecessor = predecessorOf(operator, flags)
      return operator.controllers(settings).map((controller) => ({ ...controller, predecessor }))
    }),
    notices: chosen.flatMap(({ operator, settings }) => operator.notices?.(settings) ?? []),
    images: chosen.flatMap(({ operator, settings }) => operator.images?.(settings) ?? []),
  }
}

function predecessorOf({ name, replaces }: Operator, flags: OperatorFlags): Controller['predecessor'] {
  const known = flags.takeover === false ? undefined : replaces?.(flags)
  const named = (flags.oldLease ?? [])
    .filter((given) => given.startsWith(`${name}=`))
    .map((given) => given.slice(name.length + 1))
  return known && { ...known, name, leases: [...known.leases, ...named] }
}

export function positiveInteger(value: string): number {
  if (!/^[1-9]\d{0,5}$/.test(value)) throw new InvalidArgumentError('It must be a whole number from 1 up.')
  return Number(value)
}

export function parseBoolean(text: string): boolean {
  if (!['true', 'false'].includes(text)) throw new InvalidArgumentError('It must be true or false.')
  return text === 'true'
}

/** Takes the names that kubectl takes. */
export function controllerNamed(name: string, controllers: Controller[]): Controller {
  const found = controllers.find(({ for: kind }) =>
    [kind.kind.toLowerCase(), kind.plural, ...(kind.shortNames ?? [])].some((alias) =>
      [alias, `${alias}.${groupOf(kind)}`].includes(name.toLowerCase()),
    ),
  )
  if (found) return found
  const kinds = new Set(controllers.map((controller) => controller.for.kind))
  throw new Error(
    `"${name}" is not a kind that is served. Write KIND or KIND/NAME, with one of ${[...kinds].join(', ')}`,
  )
}

export function isList(option: Option, { settings }: Operator): boolean {
  const schema = settings.shape[option.attributeName()]
  return schema !== undefined && describeSetting(schema).type === 'array'
}
