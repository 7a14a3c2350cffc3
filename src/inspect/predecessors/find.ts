/** Finds the operators that ours replace, and reads how their pods are set up. */
import { posix } from 'node:path'
import type { IContainer, IEnvVar, IPodSpec } from 'kubernetes-models/v1'
import type { Client } from '../../kube/client.ts'
import { parseImage } from '../../kube/images.ts'
import { ConfigMap, Deployment } from '../../kube/kinds.ts'
import type { ObjectOf } from '../../kube/objects.ts'
import type { Operator } from '../../runtime/controller/operator.ts'

/** A flag or a variable. */
export interface OldSetting {
  /** A flag's is without its dashes. */
  name: string
  isVariable: boolean
  /** Absent if it comes from a Secret, which is never read, or from something that only the pod has. */
  value?: string
  source?: IEnvVar['valueFrom']
}

export interface Found {
  operator: Operator
  deployment: ObjectOf<typeof Deployment>
  image: string
  /** Variables first, since a flag wins over them. */
  settings: OldSetting[]
  /** The text of a file in the pod, if a ConfigMap gives it. */
  fileAt(path: string): Promise<string | undefined>
}

export async function findPredecessors(client: Client, operators: Operator[]): Promise<Found[]> {
  const { items } = await client.list(Deployment, {
    keep: (deployment) => operators.some((operator) => containerOf(deployment as Found['deployment'], operator)),
  })
  const found = operators.flatMap((operator) =>
    items.flatMap((deployment) => {
      const container = containerOf(deployment, operator)
      return container ? [read(client, operator, deployment, container)] : []
    }),
  )
  return Promise.all(found)
}

function containerOf({ spec }: Found['deployment'], { oldProgram }: Operator): IContainer | undefined {
  const isNamed = (name = ''): boolean => oldProgram?.names.includes(posix.basename(name)) ?? false
  const containers = spec?.template.spec?.containers ?? []
  const labelled = isNamed(spec?.template.metadata?.labels?.['app.kubernetes.io/name'])
  return (
    containers.find(({ image = '', command = [] }) => isNamed(parseImage(image).repository) || isNamed(command[0])) ??
    containers.find(({ name }) => labelled && name === 'manager')
  )
}

async function read(
  client: Client,
  operator: Operator,
  deployment: Found['deployment'],
  container: IContainer,
): Promise<Found> {
  const { namespace } = deployment.metadata
  const dataOf = async (name = ''): Promise<Record<string, string>> =>
    (await client.get(ConfigMap, { namespace, name }))?.data ?? {}
  const variables = await variablesOf(container, deployment, dataOf)
  const expanded = (word: string): string =>
    word.replace(/\$\((\w+)\)/g, (text, name) => variables.findLast((one) => one.name === name)?.value ?? text)
  const words = [...(container.command ?? []).slice(1), ...(container.args ?? [])].map(expanded)
  return {
    operator,
    deployment,
    image: container.image ?? '',
    settings: [...variables, ...flagsIn(words)],
    async fileAt(path) {
      const [name, key] =
        sourceOf(posix.resolve(container.workingDir ?? '/', path), container, deployment.spec?.template.spec) ?? []
      return name && key ? (await dataOf(name))[key] : undefined
    },
  }
}

async function variablesOf(
  { env = [], envFrom = [] }: IContainer,
  { metadata, spec }: Found['deployment'],
  dataOf: (name?: string) => Promise<Record<string, string>>,
): Promise<OldSetting[]> {
  const variables: OldSetting[] = []
  for (const { configMapRef, secretRef, prefix = '' } of envFrom) {
    if (secretRef) variables.push({ name: `all of the Secret ${secretRef.name}`, isVariable: true })
    for (const [key, value] of Object.entries(configMapRef ? await dataOf(configMapRef.name) : {}))
      variables.push({ name: prefix + key, isVariable: true, value })
  }
  const fieldAt = (path: string): string | undefined => {
    const [, map, key = ''] = /^metadata\.(annotations|labels)\['(.*)'\]$/.exec(path) ?? []
    if (map === 'annotations' || map === 'labels') return spec?.template.metadata?.[map]?.[key] ?? ''
    return path === 'metadata.namespace' ? metadata.namespace : undefined
  }
  for (const { name, value = '', valueFrom: source } of env) {
    const { fieldRef, configMapKeyRef: inMap } = source ?? {}
    const given = inMap ? (await dataOf(inMap.name))[inMap.key] : fieldRef && fieldAt(fieldRef.fieldPath)
    variables.push({ name, isVariable: true, value: source ? given : value, source })
  }
  return variables
}

/** Go's flags take one dash or two, and their value after `=` or as the next word. */
export function flagsIn(words: string[]): OldSetting[] {
  return words.flatMap((word, index) => {
    const [, name, value] = /^--?([a-z][-\w.]*)(?:=(.*))?$/is.exec(word) ?? []
    const next = words[index + 1]
    // A list of gates may start with a dash too, and has a dot where no flag does.
    if (!name || name.includes('.')) return []
    return [
      {
        name,
        isVariable: false,
        value: value ?? (next !== undefined && !/^--?[a-z][-\w]*(=|$)/i.test(next) ? next : 'true'),
      },
    ]
  })
}

function sourceOf(
  path: string,
  { volumeMounts = [] }: IContainer,
  pod?: IPodSpec,
): [configMap?: string, key?: string] | undefined {
  const [mount] = volumeMounts
    .filter(({ mountPath }) => !posix.relative(mountPath, path).startsWith('..'))
    .sort((a, b) => b.mountPath.length - a.mountPath.length)
  const source = pod?.volumes?.find(({ name }) => name === mount?.name)?.configMap
  if (!mount || !source) return undefined
  const file = posix.join(mount.subPath ?? '', posix.relative(mount.mountPath, path))
  return [source.name, source.items ? source.items.find((item) => item.path === file)?.key : file]
}
