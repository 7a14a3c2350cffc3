// Loaded into the operator, since a generated resource can name any address. It may connect only to those of its own
// flags and kubeconfig, which are the test's servers on loopback. No name is looked up.
import dns from 'node:dns'
import { readFileSync } from 'node:fs'
import net from 'node:net'

const kubeconfig = process.argv.find((word) => word.startsWith('--kubeconfig='))?.replace('--kubeconfig=', '')
const allowed = `${process.argv} ${kubeconfig && readFileSync(kubeconfig, 'utf8')}`.match(/127\.0\.0\.1:\d+/g) ?? []
const [{ connect }, { lookup }] = [net.Socket.prototype, dns]

dns.lookup = (name, ...rest) =>
  net.isIP(name)
    ? lookup(name, ...rest)
    : setImmediate(rest.at(-1), Object.assign(new Error('not found'), { code: 'ENOTFOUND' }))

net.Socket.prototype.connect = function (...args) {
  const [{ host, port }] = args.flat()
  if (allowed.includes(`${host}:${port}`)) return connect.apply(this, args)
  setImmediate(() => this.destroy(Object.assign(new Error('connect ECONNREFUSED'), { code: 'ECONNREFUSED' })))
  return Object.assign(this, { connecting: true })
}
