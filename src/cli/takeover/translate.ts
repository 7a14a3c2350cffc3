/** Turns the settings of an operator that we replace into ours. */
import type { Option } from 'commander'
import type { IEnvVar } from 'kubernetes-models/v1'
import type { Found, OldSetting } from '../../inspect/predecessors/find.ts'
import { flagOf, type Operator } from '../../runtime/controller/operator.ts'
import { isList } from '../flags.ts'

export interface Translation {
  /** Of `run`. */
  flags: string[]
  /** For our pods, as they are: those that may contain a credential. */
  env: IEnvVar[]
  configFile?: string
  /** Each setting that nothing of ours does. */
  unequalled: string[]
  /** Those that concern only the old process. */
  needless: string[]
}

/** Its own addresses, logs, election and runtime. A name is compared in lower case, with dashes. */
const OF_THE_PROCESS =
  /^((metrics|health-probe|pprof|zap|helm-cache|leader-elect(ion)?|enable-leader-election|gomemlimit|gomaxprocs|gogc|pod|operator-condition)(-.*)?|namespace|service-account-name)$/

/** @param options those of `run` */
export async function translate(
  { operator, settings, fileAt }: Found,
  options: readonly Option[],
): Promise<Translation> {
  const result: Translation = {
    flags: [...(operator.oldProgram?.defaults ?? [])],
    env: [],
    unequalled: [],
    needless: [],
  }
  const configFlag = operator.pod?.configFile && flagOf(operator.pod.configFile.setting)
  for (const setting of settings.flatMap((one) => itemsOf(one, operator))) {
    const { name, value, source, isVariable } = setting
    const option = options.find(({ long, envVar }) => (isVariable ? envVar === name : long === `--${name}`))
    if ((isVariable && /_proxy$/i.test(name)) || (option && source?.secretKeyRef)) {
      result.env.push(source?.secretKeyRef ? { name, valueFrom: source } : { name, value })
    } else if (option && option.long === configFlag && value) {
      result.configFile = await fileAt(value)
      if (result.configFile === undefined) result.unequalled.push(`${spelled(setting)}, whose file is in no ConfigMap`)
    } else {
      note(setting, equalOf(setting, option, operator), result)
    }
  }
  return result
}

function note(setting: OldSetting, flags: string[] | undefined, result: Translation): void {
  const { name, value, isVariable } = setting
  if (!flags) result.unequalled.push(spelled(setting))
  else if (flags.length > 0) result.flags.push(...flags)
  else if (value !== '') result.needless.push(isVariable ? name : `--${name}`)
}

/** What `run` should say of each variable of an old operator's that is set, and that it does not read. */
export function ignoredVariables(operators: Operator[], env: NodeJS.ProcessEnv): string[] {
  return operators.flatMap((operator) =>
    Object.entries(operator.oldProgram?.equals ?? {}).flatMap(([name, equal]) => {
      if (!env[name] || name !== name.toUpperCase()) return []
      const equals = itemsOf({ name, isVariable: true, value: env[name] }, operator).map(({ value = '' }) =>
        equal(value),
      )
      const flags = equals.flatMap((some) => some ?? [])
      const advice = [
        ...(flags.length > 0 ? [`use ${flags.join(' ')}`] : []),
        ...(equals.includes(undefined) ? ['a part of it has no equal'] : []),
      ]
      return `the variable ${name} is not read: ${advice.join(', and ') || 'nothing needs it'}`
    }),
  )
}

function itemsOf(setting: OldSetting, { oldProgram }: Operator): OldSetting[] {
  if (!oldProgram?.lists?.includes(setting.name) || setting.value === undefined) return [setting]
  return setting.value.split(',').flatMap((item) => (item.trim() ? { ...setting, value: item.trim() } : []))
}

function equalOf(
  { name, value, isVariable }: OldSetting,
  option: Option | undefined,
  operator: Operator,
): string[] | undefined {
  const { equals = {} } = operator.oldProgram ?? {}
  const dashed = name.toLowerCase().replaceAll('_', '-')
  if (OF_THE_PROCESS.test(dashed) || value === '') return []
  if (value === undefined) return undefined
  // A flag and its variable share an entry.
  const key = [name, name.toUpperCase().replaceAll('-', '_')].find((one) => Object.hasOwn(equals, one))
  if (key) return equals[key]?.(value)
  if (!option) return undefined
  if (!option.required && !option.optional) return value === 'false' ? [] : [`${option.long}`]
  return (isVariable && isList(option, operator) ? value.split(',') : [value]).map((one) => `${option.long}=${one}`)
}

/** A variable that we do not know may be a credential. */
function spelled({ name, value, isVariable }: OldSetting): string {
  if (!isVariable) return `--${name}=${value}`
  return /^(FEATURE|ENABLE|TLS|CREATE|OPENSHIFT|WEBHOOK|RELATED_IMAGE)_/.test(name) && value ? `${name}=${value}` : name
}
