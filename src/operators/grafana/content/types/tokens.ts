/** A service account's tokens, and the Secrets that contain them. Grafana shows a token once, so a Secret that is lost means a new one. */

import { inheritedLabels, type RenderContext, withPolicy } from 'keelson'
import { childSelector, otherOwnerOf, timestamp } from 'keelson/advanced'
import { encodeData, type KubeObject, make, matchesSelector, Secret, type StringMap, sha256 } from 'keelson/kube'
import type { Account, GrafanaServiceAccount, Token } from '../../api/service-account.ts'
import { path, unless } from '../../client/client.ts'
import type { Site } from '../type.ts'
import { pick } from './compare.ts'

interface LiveToken {
  id: number
  name: string
  created?: string
  expiration?: string | null
}

const PREFIX = 'operator.grafana.com/service-account-'
const TOKEN_NAME = `${PREFIX}token-name`
const TOKEN_ID = `${PREFIX}token-id`
const EXPIRY = `${PREFIX}token-expiry`
/** An emptied Grafana counts from 1 again, so an id alone does not tell a token from its predecessor. */
const CREATED = 'keelson.dev/token-created'
/** A lifetime is given in seconds from now, so it ends a moment after the time that was asked for. */
const EXPIRY_TOLERANCE_MS = 5000

/** Keeps the Secrets of declared tokens, and takes over those that the Go operator or an earlier resource of this name left. */
export async function tokenSecrets(resource: GrafanaServiceAccount, context: RenderContext): Promise<KubeObject[]> {
  const ours = context.existing(Secret)
  const selector = { matchLabels: { [`${PREFIX}name`]: labelValue(resource.metadata.name) } }
  const left = (await context.list(Secret, { selector })).filter((secret) => !otherOwnerOf(secret, resource))
  const { tokens = [], suspend } = resource.spec
  const kept = suspend ? ours : tokens.flatMap((token) => secretOf(token, ours) ?? [])
  const adopted = tokens.flatMap((token) => {
    const found = !secretOf(token, ours) && secretOf(token, left)
    // The list may lag behind a deletion, and a Secret that we have had must not come back from there.
    if (!found || matchesSelector(childSelector(resource), found.metadata.labels)) return []
    const notes = pick(found.metadata.annotations ?? {}, [TOKEN_ID, EXPIRY, CREATED]) as StringMap
    return [tokenSecret(resource, token, found.metadata.name, { token: found.data?.token ?? '' }, notes)]
  })
  return [...kept.map((secret) => withPolicy(secret, { apply: 'skip' })), ...adopted]
}

/** What `placeTokens` goes by, without the tokens themselves. */
export function secretsState(secrets: Secret[]): unknown {
  return secrets
    .map(({ metadata, data }) => [metadata.name, metadata.annotations?.[TOKEN_ID], Boolean(data?.token)])
    .sort()
}

export async function placeTokens(
  account: Pick<Account, 'id' | 'login'>,
  tokens: Token[],
  site: Site<GrafanaServiceAccount>,
): Promise<Account['tokens']> {
  const { api, context, resource, warn } = site
  const address = path`/api/serviceaccounts/${account.id}/tokens`
  // A token's name is unique in the whole organisation, so the second account that wants one adds its login.
  const namesOf = ({ name }: Token): string[] => [name, `${name} (${account.login})`]
  const isRight = (live: LiveToken, token: Token): boolean => {
    const secret = secretOf(token, context.existing(Secret))
    return secret !== undefined && containsToken(secret, live, token)
  }
  const revoke = ({ id }: Pick<LiveToken, 'id'>): Promise<void> => api.delete(address + path`/${id}`)
  const present = await api.get<LiveToken[]>(address)
  const reissue = async (token: Token, stale: LiveToken[]): Promise<LiveToken> => {
    // The token in use has the name, and goes only once Grafana has shown that it issues such a one.
    const trial = { name: `Keelson's trial (${account.login})`, secondsToLive: lifeOf(token) }
    for (const left of present.filter(({ name }) => name === trial.name)) await revoke(left)
    if (stale.length > 0) await revoke(await api.write('POST', address, trial))
    for (const live of stale) await revoke(live)
    return issue(token, namesOf(token), address, site)
  }

  const placed: NonNullable<Account['tokens']> = []
  for (const [index, token] of tokens.entries()) {
    const hasExpired = token.expires !== undefined && Date.parse(token.expires) <= Date.now() + 1000
    if (hasExpired)
      warn(['spec', 'tokens', index, 'expires'], 'has passed. Set a later time to get a new token', 'TokenExpired')
    const named = present.filter(({ name }) => namesOf(token).includes(name))
    const live = named.find((other) => isRight(other, token)) ?? (hasExpired ? undefined : await reissue(token, named))
    const secret = {
      name: secretOf(token, context.existing(Secret))?.metadata.name,
      namespace: resource.metadata.namespace,
    }
    if (live) placed.push({ id: live.id, name: token.name, expires: token.expires, secret })
  }
  for (const live of present.filter(({ id }) => !placed.some((kept) => kept.id === id))) await revoke(live)
  return placed.length > 0 ? placed : undefined
}

function lifeOf({ expires }: Token): number | undefined {
  return expires ? Math.round((Date.parse(expires) - Date.now()) / 1000) : undefined
}

async function issue(
  token: Token,
  [name = '', otherName]: string[],
  address: string,
  { api, context, resource, signal, repeatNow }: Site<GrafanaServiceAccount>,
): Promise<LiveToken> {
  const { expires } = token
  const post = (chosen?: string): Promise<{ id: number; key: string }> =>
    api.write('POST', address, { name: chosen, secondsToLive: lifeOf(token) })
  const { id, key } = (await post(name).catch(unless(400, 409))) ?? (await post(otherName))
  const live = (await api.get<LiveToken[]>(address)).find((other) => other.id === id) ?? { id, name }
  const notes = {
    [TOKEN_ID]: String(id),
    [CREATED]: live.created ?? '',
    ...(expires && { [EXPIRY]: timestamp(new Date(expires)) }),
  }
  const earlier = context.existing(Secret).find((secret) => isFor(token, secret))?.metadata.name
  const secret = tokenSecret(resource, token, earlier ?? secretName(resource, token), encodeData({ token: key }), notes)
  // A write that fails may yet have landed, and its token be in use. If not, the next attempt revokes it.
  await context.self.apply(secret, signal)
  // If the Secret were lost before a reconcile had seen it, nothing would seem to have changed.
  repeatNow()
  return live
}

function containsToken({ metadata: { annotations = {} } }: Secret, live: LiveToken, { expires }: Token): boolean {
  const issuedUntil = annotations[EXPIRY] ?? live.expiration ?? undefined
  const sameExpiry =
    expires && issuedUntil
      ? Math.abs(Date.parse(expires) - Date.parse(issuedUntil)) <= EXPIRY_TOLERANCE_MS
      : !expires && !issuedUntil
  const created = annotations[CREATED]
  return (
    annotations[TOKEN_ID] === String(live.id) &&
    (!created || Date.parse(created) === Date.parse(live.created ?? '')) &&
    sameExpiry
  )
}

function isFor({ name, secretName }: Token, { metadata }: Secret): boolean {
  return metadata.annotations?.[TOKEN_NAME] === name && (secretName ?? metadata.name) === metadata.name
}

function secretOf(token: Token, secrets: Secret[]): Secret | undefined {
  return secrets.find((secret) => isFor(token, secret) && secret.data?.token)
}

/** The same after a restore or a loss, so that what mounts it need not change. */
function secretName({ metadata, spec }: GrafanaServiceAccount, token: Token): string {
  const parts = [spec.instanceName, metadata.name, token.name]
  const readable = parts
    .join('-')
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, '-')
    .slice(0, 57)
  return token.secretName ?? `${readable}-${sha256(JSON.stringify(parts)).slice(0, 5)}`
}

function labelValue(name: string): string {
  return name.slice(0, 63).replace(/(?<![-.])[-.]+$/, '')
}

function tokenSecret(
  { metadata, spec }: GrafanaServiceAccount,
  token: Token,
  name: string,
  data: StringMap,
  notes: StringMap,
): Secret {
  const { uid = '' } = metadata
  const labels = {
    ...inheritedLabels(metadata),
    [`${PREFIX}instance`]: labelValue(spec.instanceName),
    [`${PREFIX}name`]: labelValue(metadata.name),
    [`${PREFIX}uid`]: uid,
  }
  const annotations = {
    [`${PREFIX}name`]: metadata.name,
    [`${PREFIX}display-name`]: spec.name ?? metadata.name,
    [`${PREFIX}uid`]: uid,
    [TOKEN_NAME]: token.name,
    ...notes,
  }
  return make(Secret, { name, labels, annotations }, { type: 'Opaque', data })
}
