import { readFile } from 'node:fs/promises'
import { dirname, resolve } from 'node:path'
import type { KubeConfig } from '@kubernetes/client-node'
import * as z from 'zod'
import { bearer, type Connection, type Credentials, refreshing } from './connection.ts'
import { messageOf } from './errors.ts'
import { execPlugin, execSchema } from './exec-plugin.ts'
import { formatPath, type Path } from './json.ts'
import { parseYaml } from './yaml.ts'

const text = z.string().optional()

const clusterSchema = z.object({
  server: z.url({ protocol: /^https?$/ }),
  'certificate-authority': text,
  'certificate-authority-data': text,
  'insecure-skip-tls-verify': z.boolean().optional(),
  'tls-server-name': text,
  'proxy-url': text,
})

const userSchema = z.object({
  token: text,
  tokenFile: text,
  username: text,
  password: text,
  as: text,
  'as-groups': z.array(z.string()).nullish(),
  'client-certificate': text,
  'client-certificate-data': text,
  'client-key': text,
  'client-key-data': text,
  'auth-provider': z.looseObject({}).nullish(),
  exec: execSchema.nullish(),
})

const contextSchema = z.object({ cluster: z.string(), user: text, namespace: text })

// Entries are checked only when chosen, so a broken one for another cluster does no harm.
const entries = z.array(z.looseObject({ name: z.string() })).nullish()
const fileSchema = z.object({ 'current-context': text, clusters: entries, contexts: entries, users: entries })

type File = z.infer<typeof fileSchema> & { path: string }
/** `dir` is the folder of the entry's own file, against which its paths resolve. */
type Cluster = z.infer<typeof clusterSchema> & { dir: string }
type User = z.infer<typeof userSchema> & { dir: string }

/** Merges the files as kubectl does: the first to define a name, or the current context, wins. */
export async function kubeconfigConnection(paths: string[], contextName?: string): Promise<Connection> {
  const files = await Promise.all(paths.map(readKubeconfig))
  const name = contextName ?? files.find((file) => file['current-context'])?.['current-context']
  if (!name) throw new Error(`kubeconfig ${paths.join(', ')} has no current-context. Choose one with --context`)
  const context = findEntry(files, 'context', name, contextSchema)
  const cluster = findEntry(files, 'cluster', context.cluster, clusterSchema)
  const user: User = context.user ? findEntry(files, 'user', context.user, userSchema) : { dir: '' }
  const plugin = await pluginOf(cluster, user)
  return {
    server: cluster.server,
    namespace: context.namespace ?? 'default',
    proxyUrl: cluster['proxy-url'],
    credentials: refreshing(async (afterRefusal) => {
      const [stored, issued] = await Promise.all([storedCredentials(cluster, user), plugin?.(afterRefusal)])
      return { headers: { ...issued?.headers, ...stored.headers }, tls: { ...stored.tls, ...issued?.tls } }
    }),
  }
}

async function readKubeconfig(path: string): Promise<File> {
  try {
    return { ...parse(fileSchema, parseYaml(await readFile(path, 'utf8')) ?? {}), path }
  } catch (cause) {
    throw new Error(`kubeconfig ${path}: ${messageOf(cause)}`, { cause })
  }
}

function findEntry<T>(
  files: File[],
  type: 'context' | 'cluster' | 'user',
  name: string,
  schema: z.ZodType<T>,
): T & { dir: string } {
  for (const file of files) {
    const entry = file[`${type}s`]?.find((candidate) => candidate.name === name)
    if (entry)
      return {
        ...parse(schema, entry[type] ?? {}, `kubeconfig ${file.path}: ${type} "${name}": `),
        dir: dirname(file.path),
      }
  }
  throw new Error(`kubeconfig ${files.map((file) => file.path).join(', ')} has no ${type} named "${name}"`)
}

function parse<T>(schema: z.ZodType<T>, value: unknown, prefix = ''): T {
  const { data, error } = schema.safeParse(value)
  if (!error) return data
  throw new Error(
    prefix + error.issues.map((issue) => `${formatPath(issue.path as Path)} ${issue.message}`.trim()).join('; '),
  )
}

async function readInlineOrFile(dir: string, base64?: string, path?: string): Promise<string | undefined> {
  if (base64) return Buffer.from(base64, 'base64').toString()
  return path ? readFile(resolve(dir, path), 'utf8') : undefined
}

function readCa(cluster: Cluster): Promise<string | undefined> {
  return readInlineOrFile(cluster.dir, cluster['certificate-authority-data'], cluster['certificate-authority'])
}

async function storedCredentials(cluster: Cluster, user: User): Promise<Credentials> {
  const token = (await readInlineOrFile(user.dir, undefined, user.tokenFile)) ?? user.token
  const basic = user.username && Buffer.from(`${user.username}:${user.password ?? ''}`).toString('base64')
  return {
    headers: {
      ...(basic && { Authorization: `Basic ${basic}` }),
      ...(token && bearer(token)),
      ...(user.as && { 'Impersonate-User': user.as, 'Impersonate-Group': user['as-groups'] ?? [] }),
    },
    tls: {
      ca: await readCa(cluster),
      cert: await readInlineOrFile(user.dir, user['client-certificate-data'], user['client-certificate']),
      key: await readInlineOrFile(user.dir, user['client-key-data'], user['client-key']),
      servername: cluster['tls-server-name'],
      rejectUnauthorized: !cluster['insecure-skip-tls-verify'],
    },
  }
}

type Plugin = (afterRefusal: boolean) => Promise<Credentials>

async function pluginOf(cluster: Cluster, { exec, dir, 'auth-provider': provider }: User): Promise<Plugin | undefined> {
  if (!exec) return provider ? authProvider(cluster, provider) : undefined
  const ca = await readCa(cluster)
  const info = { server: cluster.server, 'certificate-authority-data': ca && Buffer.from(ca).toString('base64') }
  return execPlugin(exec, exec.command.includes('/') ? resolve(dir, exec.command) : exec.command, info)
}

/** Goes through the official client, which is large and so loaded only for this. */
function authProvider({ server }: Cluster, provider: object): Plugin {
  let config: KubeConfig | undefined
  return async (afterRefusal) => {
    // The client keeps a credential until it expires, so only a new instance forgets a revoked one.
    if (!config || afterRefusal) {
      const { KubeConfig } = await import('@kubernetes/client-node/dist/config.js')
      config = new KubeConfig()
      config.loadFromClusterAndUser(
        { name: 'cluster', server, skipTLSVerify: server.startsWith('http:') },
        { name: 'user', authProvider: provider },
      )
    }
    const options: { headers: Record<string, string> } = { headers: {} }
    await config.applyToHTTPSOptions(options).catch((cause: unknown) => {
      throw new Error(`the kubeconfig's auth-provider failed: ${messageOf(cause).trim()}`, { cause })
    })
    return { headers: options.headers, tls: {} }
  }
}
