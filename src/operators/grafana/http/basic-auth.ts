import querystring from 'node:querystring'

export function basicAuth(username: string, password: string): string {
  return `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`
}

/** The header for a URL's `user:password@`, if it has one. */
export function basicAuthOf({ username, password }: URL): string | undefined {
  return username || password ? basicAuth(querystring.unescape(username), querystring.unescape(password)) : undefined
}
