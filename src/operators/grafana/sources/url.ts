import type { ReadContext } from 'keelson'
import type { SourceSpec } from '../api/sources.ts'
import { basicAuth, basicAuthOf } from '../http/basic-auth.ts'
import { asCredential, readSecretKey, type Value } from '../values.ts'
import { bodyOf, download, type Get, withoutCredentials } from './download.ts'
import { fingerprint, type Remote } from './remote.ts'
import { decodeFile, unresolvable } from './text.ts'

const BASIC_AUTH = ['spec', 'urlAuthorization', 'basicAuth']

export async function urlSource(
  address: string,
  access: SourceSpec['urlAuthorization'],
  context: ReadContext,
): Promise<Remote> {
  const path = ['spec', 'url']
  if (!/^https?:\/\//i.test(address) || !URL.canParse(address)) throw unresolvable(path, 'is not a valid http(s) URL')
  const given = new URL(address)
  const url = withoutCredentials(given)
  const secrets = await readLogin(access, context)
  const [username = '', password = ''] = secrets.map((secret) => secret && asCredential(secret))
  if (username.includes(':')) throw unresolvable([...BASIC_AUTH, 'username'], 'basic auth allows no colon in a name')
  const authorization = secrets.some(Boolean) ? basicAuth(username, password) : basicAuthOf(given)
  return {
    url: url.href === given.href ? address : url.href,
    host: url.host,
    path,
    key: [address, ...secrets.map(fingerprint)],
    floating: false,
    fetch: (signal, onAnswer) => download(signal, (get) => getModel(get, url, { authorization }), { onAnswer }),
  }
}

export async function getModel(
  get: Get,
  url: URL,
  { authorization, subject }: { authorization?: string; subject?: string },
): Promise<string> {
  return decodeFile(bodyOf(await get(url, { authorization, headers: { 'Accept-Encoding': 'gzip' } }), subject))
}

async function readLogin(access: SourceSpec['urlAuthorization'], context: ReadContext): Promise<(Value | undefined)[]> {
  if (!access?.basicAuth) return []
  const { username, password } = access.basicAuth
  if (!username || !password) throw unresolvable(BASIC_AUTH, 'needs both username and password')
  return [
    await readSecretKey(username, [...BASIC_AUTH, 'username'], context),
    await readSecretKey(password, [...BASIC_AUTH, 'password'], context),
  ]
}
