import { BlockList, isIP } from 'node:net'

const LOOPBACK = /^(localhost|127(\.\d+){3}|::1)$/

/**
 * The proxy that `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY` choose for a URL, by Go's rules, so that one setting serves
 * kubectl, Helm and us. An entry of `NO_PROXY` is `*`, a CIDR range, or an address or a domain with an optional port. A
 * domain covers its subdomains, and only those if it starts with a dot. Loopback always goes direct.
 *
 * @example proxyFor(new URL('https://10.96.0.1'), { HTTPS_PROXY: 'proxy:3128', NO_PROXY: '10.96.0.0/12' }) // undefined
 */
export function proxyFor(url: URL, env: Record<string, string | undefined>): string | undefined {
  const variable = (name: string): string => env[name] || env[name.toLowerCase()] || ''
  const isSecure = url.protocol === 'https:'
  const proxy = variable(isSecure ? 'HTTPS_PROXY' : 'HTTP_PROXY')
  const [host, port] = [unbracketed(url.hostname), url.port || (isSecure ? '443' : '80')]
  const exceptions = variable('NO_PROXY').toLowerCase().split(',')
  if (!proxy || LOOPBACK.test(host) || exceptions.some((entry) => covers(entry.trim(), host, port))) return undefined
  return proxy.includes('://') ? proxy : `http://${proxy}`
}

function covers(entry: string, host: string, port: string): boolean {
  if (entry === '*') return true
  const [, network = '', bits] = /^(.*)\/(\d+)$/.exec(entry) ?? []
  if (isIP(network)) return isInRange(host, network, Number(bits))
  const [, given = entry, onlyPort = port] = (!isIP(entry) && /^(.*):(\d+)$/.exec(entry)) || []
  const name = unbracketed(given).replace(/^\*\./, '.')
  if (!name || onlyPort !== port) return false
  if (isIP(name)) return isInRange(host, name)
  return !isIP(host) && (name.startsWith('.') ? host.endsWith(name) : host === name || host.endsWith(`.${name}`))
}

function isInRange(host: string, network: string, bits?: number): boolean {
  const [family, width] = isIP(network) === 4 ? (['ipv4', 32] as const) : (['ipv6', 128] as const)
  if (isIP(host) !== isIP(network) || (bits ?? width) > width) return false
  const range = new BlockList()
  range.addSubnet(network, bits ?? width, family)
  return range.check(host, family)
}

function unbracketed(host: string): string {
  return host.replace(/^\[(.*)\]$/, '$1')
}
