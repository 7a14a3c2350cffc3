import { repeatedIndexes } from 'keelson/advanced'
import { Secret } from 'keelson/kube'
import { type Account, GrafanaServiceAccount } from '../../api/service-account.ts'
import type { Api } from '../../client/api.ts'
import { path } from '../../client/client.ts'
import { listedFor, otherHolder } from '../claims.ts'
import { defineContent } from '../controller.ts'
import { placeTokens, secretsState, tokenSecrets } from './tokens.ts'

const PAGE_SIZE = 100

export const serviceAccount = defineContent({
  for: GrafanaServiceAccount,
  condition: 'ServiceAccountSynchronized',
  list: 'serviceaccounts',
  owns: [Secret],

  validate({ spec: { tokens = [] } }, { reject }) {
    for (const [index, token] of tokens.entries()) {
      if (token.expires && Number.isNaN(Date.parse(token.expires)))
        reject(['spec', 'tokens', index, 'expires'], 'must be a time such as 2030-01-31T00:00:00Z')
    }
    for (const field of ['name', 'secretName'] as const) {
      for (const index of repeatedIndexes(tokens.map((token, position) => token[field] || position)))
        reject(['spec', 'tokens', index, field], 'is that of an earlier token')
    }
  },

  render: tokenSecrets,

  declare({ spec: { name, role, isDisabled, tokens = [] }, metadata }, context) {
    return {
      wanted: {
        name: name ?? metadata.name,
        role,
        isDisabled,
        tokens,
        secrets: secretsState(context.existing(Secret)),
      },
    }
  },

  /** Taking over somebody's account would revoke their tokens. */
  async identify({ name }, site) {
    const { api, context, session } = site
    if (session.peers.length > 0)
      throw new Error('each of its pods has a database of its own, and would not know a token that another has issued')
    const namesake = otherHolder(site, 'serviceaccounts', name) ? undefined : await findAccount(name, api)
    const known = context.self.latest().status?.account
    // With no id in the status, as after a crash or a restore, the ledger or a token has to vouch for it.
    const isOurs = known
      ? known.id === namesake?.id
      : listedFor(site, 'serviceaccounts').includes(name) || context.existing(Secret).length > 0
    if (namesake && !isOurs)
      throw new Error(
        `there is a service account named ${name} already, which this resource did not make. Delete it, or choose another name`,
      )
    return name
  },

  /** The Go operator lists no account, and knows it from the resource's status. */
  recognize: (listed, { resource: { status } }) =>
    listed.length === 0 && status?.account ? [status.account.name] : listed,

  async place(name, { role, isDisabled, tokens }, site): Promise<Account> {
    const { api, resource } = site
    const read = async (): Promise<Account | undefined> =>
      (await findAccount(name, api)) ?? findKnown(resource.status?.account, api)
    const settings = { name, role, isDisabled }
    const unchanged = await site.converge<Account>({
      read,
      matches: (live) => live.name === name && live.role === role && live.isDisabled === isDisabled,
      write: (live) =>
        live
          ? api.write('PATCH', path`/api/serviceaccounts/${live.id}`, settings)
          : api.write('POST', '/api/serviceaccounts', settings),
    })
    const account = unchanged ?? (await read())
    if (!account) throw new Error('Grafana does not list the service account that it has just been given')
    const stored = { ...settings, id: account.id, login: account.login }
    // At once, or the next attempt would take an account that we have just made for somebody else's.
    await site.context.self.amend(({ status }) =>
      status?.account?.id === stored.id ? undefined : { status: { account: stored } },
    )
    return { ...stored, tokens: await placeTokens(account, tokens, site) }
  },

  async remove(name, { api, context, resource: { spec, metadata } }) {
    const known = context.self.latest().status?.account
    // An account that had been renamed in Grafana is the one that has just got its name back.
    if (!metadata.deletionTimestamp && name !== (spec.name ?? metadata.name)) return
    const account = await (known ? findKnown(known, api) : findAccount(name, api))
    if (account) await api.delete(path`/api/serviceaccounts/${account.id}`)
  },

  status: ({ status }, { synced }) => ({ account: synced?.placed[0]?.note ?? status?.account }),
})

async function search(query: string, api: Api): Promise<Account[]> {
  const accounts: Account[] = []
  for (let page = 1; ; page++) {
    const address = path`/api/serviceaccounts/search?query=${query}&perpage=${PAGE_SIZE}&page=${page}`
    const { serviceAccounts = [] } = await api.get<{ serviceAccounts?: Account[] }>(address)
    accounts.push(...serviceAccounts)
    if (serviceAccounts.length < PAGE_SIZE) return accounts
  }
}

async function findAccount(name: string, api: Api): Promise<Account | undefined> {
  return (await search(name, api)).find((account) => account.name === name)
}

/** An id alone could be somebody else's in a Grafana that has been emptied since. A rename leaves the login as it was. */
async function findKnown(known: Account | undefined, api: Api): Promise<Account | undefined> {
  return known && (await search(known.login, api)).find(({ id, login }) => id === known.id && login === known.login)
}
