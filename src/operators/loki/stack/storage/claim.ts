/**
 * Keeps a stack on its bucket, and other stacks off it.
 *
 * The claim is stored on the stack's ServiceAccount. That is written before any pod starts, comes back with a restore,
 * and needs no field that the Go operator's CRD would drop. A stack without a claim is judged by its live config.
 */
import { cached, InvalidInput, type RenderContext, type WatchedKind } from 'keelson'
import { childSelector, viewed } from 'keelson/advanced'
import {
  ConfigMap,
  decodeData,
  dig,
  type KubeObject,
  keyOf,
  make,
  type ObjectMeta,
  type ObjectOf,
  Secret,
  ServiceAccount,
} from 'keelson/kube'
import { LokiStack } from '../../api/lokistack.ts'
import { MOVE_ANNOTATION } from '../../api/move.ts'
import { CONFIG_FILE, configMapName } from '../config/loki-config.ts'
import type { Stack } from '../stack.ts'
import { AZURE_ACCOUNT_VARIABLE, azureAccountIn, type Location, locate, locateInConfig } from './location.ts'
import { readStorage, type Storage } from './storage.ts'

/** The label has the location's id, and the annotation its name. */
const CLAIM_KEY = 'loki.keelson.dev/store'
const PATH = ['spec', 'storage', 'secret']

/** For the controller's `reads`. Of another stack, only its coming and going matter. */
export const CLAIM_KINDS: WatchedKind[] = [cached(ServiceAccount, childSelector()), viewed(LokiStack, () => null)]

export interface ClaimedStorage extends Storage {
  /** Stores the claim in the ServiceAccount's metadata. */
  withClaim(metadata: ObjectMeta): ObjectMeta
}

/** Reads the stack's storage, and refuses a move that is not confirmed and a bucket that is taken. */
export async function claimStorage(stack: Stack, context: RenderContext): Promise<ClaimedStorage> {
  const claimed = await storedClaim(stack, context)
  const storage = await readStorage(stack, context).catch(async (error: unknown) => {
    // The spec shows a change of type, whatever is wrong with the Secret.
    if (error instanceof InvalidInput) checkType(stack, claimed ?? (await configuredLocation(stack, context)))
    throw error
  })
  const wanted = locate(storage.config, stack)
  if (!wanted) throw new Error(`the config for ${stack.spec.storage.secret.type} names no bucket`)

  // Either source may be the stale one: the config after a hand edit, and the claim after the Go operator's return.
  const inUse = claimed ? [claimed] : []
  const configured = claimed?.id === wanted.id ? undefined : await configuredLocation(stack, context, claimed)
  if (configured) inUse.push(configured)
  checkMove(stack, inUse, wanted)
  if (inUse.some(({ id }) => id === wanted.id)) await reportSharing(stack, wanted, context)
  else await requireFree(stack, wanted, context)

  const withClaim = (metadata: ObjectMeta): ObjectMeta => ({
    ...metadata,
    labels: { ...metadata.labels, [CLAIM_KEY]: wanted.id },
    annotations: { ...metadata.annotations, [CLAIM_KEY]: wanted.name },
  })
  return { ...storage, withClaim }
}

/**
 * For a stack that is refused. The Go operator's pods read the Azure account from the Secret when they restart, so once
 * that names another, this gives their config with the claimed account written in.
 */
export async function pinnedConfig(stack: Stack, context: RenderContext): Promise<KubeObject | undefined> {
  const account = azureAccountIn((await storedClaim(stack, context))?.name)
  if (!account || account === (await accountInSecret(stack.resource, context))) return undefined
  const name = configMapName(stack)
  const { data } = (await context.current(ConfigMap, name)) ?? {}
  if (!data?.[CONFIG_FILE]?.includes(AZURE_ACCOUNT_VARIABLE)) return undefined
  const config = data[CONFIG_FILE].replaceAll(AZURE_ACCOUNT_VARIABLE, () => account)
  return make(ConfigMap, { name, labels: stack.labels() }, { data: { ...data, [CONFIG_FILE]: config } })
}

async function storedClaim(stack: Stack, context: RenderContext): Promise<Location | undefined> {
  const { labels, annotations } = (await context.current(ServiceAccount, stack.name))?.metadata ?? {}
  const [id, name] = [labels?.[CLAIM_KEY], annotations?.[CLAIM_KEY]]
  return id && name ? { id, name } : undefined
}

async function configuredLocation(
  stack: Stack,
  context: RenderContext,
  claimed?: Location,
): Promise<Location | undefined> {
  return locationOf(stack.resource, await context.current(ConfigMap, configMapName(stack)), context, claimed)
}

async function locationOf(
  resource: LokiStack,
  configMap: ObjectOf<typeof ConfigMap> | undefined,
  context: RenderContext,
  claimed?: Location,
): Promise<Location | undefined> {
  const config = configMap?.data?.[CONFIG_FILE]
  const azureAccount = config?.includes(AZURE_ACCOUNT_VARIABLE)
    ? (azureAccountIn(claimed?.name) ?? (await accountInSecret(resource, context)))
    : undefined
  return locateInConfig(config, { namespace: resource.metadata.namespace ?? '', azureAccount })
}

/** The resource may be another stack, as it is stored. */
async function accountInSecret(resource: LokiStack, context: RenderContext): Promise<string | undefined> {
  const name = String(dig(resource, 'spec', 'storage', 'secret', 'name'))
  const secret = /^[a-z\d][-a-z\d.]*$/.test(name)
    ? await context.get(Secret, name, resource.metadata.namespace)
    : undefined
  return decodeData(secret?.data).account_name?.trim()
}

function checkType(stack: Stack, inUse: Location | undefined): void {
  const prefix = `${stack.spec.storage.secret.type}/`
  if (inUse && !inUse.name.startsWith(prefix) && !confirmedMove(stack)?.startsWith(prefix))
    refuseMove(stack, inUse, `${prefix}BUCKET`)
}

function checkMove(stack: Stack, inUse: Location[], { name }: Location): void {
  if (inUse[0] && !inUse.some((used) => used.name === name) && confirmedMove(stack) !== name)
    refuseMove(stack, inUse[0], name)
}

function confirmedMove({ resource }: Stack): string | undefined {
  return resource.metadata.annotations?.[MOVE_ANNOTATION]
}

function refuseMove({ resource }: Stack, from: Location, to: string): never {
  const confirmation = `${MOVE_ANNOTATION}=${to}`
  throw new InvalidInput('ObjectStorageChanged', {
    path: PATH,
    message: `the stack's logs are in ${from.name}, and could not be queried after a move to ${to}. Undo the change, or confirm the move with the annotation ${confirmation}`,
    next: `Undo the change, or copy the logs and annotate the stack with ${confirmation}`,
    // A new stack may meet the children of a deleted namesake, which are about to go.
    denies: resource.status !== undefined,
  })
}

async function reportSharing(stack: Stack, location: Location, context: RenderContext): Promise<void> {
  const [other] = await otherClaimants(stack, location, context)
  if (!other) return
  context.warn(
    PATH,
    `the LokiStack ${other} runs on the same bucket, and two compactors corrupt one index. Move one of the stacks`,
    'SharedObjectStorage',
  )
}

async function requireFree(stack: Stack, location: Location, context: RenderContext): Promise<void> {
  // Two new stacks would otherwise both find the bucket free.
  await context.lock(location.id)
  const other = (await otherClaimants(stack, location, context))[0] ?? (await unclaimedUser(stack, location, context))
  if (!other) return
  throw new InvalidInput('ObjectStorageInUse', {
    path: PATH,
    message: `the LokiStack ${other} uses this bucket already, and two compactors would corrupt its index`,
    next: 'Give this stack a bucket of its own',
    denies: true,
  })
}

/** Each as `namespace/name`. */
async function otherClaimants(stack: Stack, { id }: Location, context: RenderContext): Promise<string[]> {
  const others: string[] = []
  const selector = { matchLabels: { [CLAIM_KEY]: id } }
  for (const { metadata } of await context.list(ServiceAccount, { namespace: null, selector })) {
    if (keyOf(metadata) === keyOf(stack)) continue
    // The pods of a stack that was deleted without its children go on running.
    const isOrphan = !metadata.ownerReferences?.length
    if (isOrphan || (await context.get(LokiStack, metadata.name, metadata.namespace))) others.push(keyOf(metadata))
  }
  return others
}

/** A stack that has run on the bucket without a claim: under the Go operator or an earlier release, or unmanaged since. */
async function unclaimedUser(stack: Stack, { id }: Location, context: RenderContext): Promise<string | undefined> {
  for (const resource of await context.list(LokiStack, { namespace: null })) {
    const other = resource.metadata
    if (!resource.status?.storage || keyOf(other) === keyOf(stack)) continue
    const account = await context.get(ServiceAccount, other.name, other.namespace)
    if (account?.metadata.labels?.[CLAIM_KEY]) continue
    const configMap = await context.get(ConfigMap, configMapName(other), other.namespace)
    if ((await locationOf(resource, configMap, context))?.id === id) return keyOf(other)
  }
  return undefined
}
