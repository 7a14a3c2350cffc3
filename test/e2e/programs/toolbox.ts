import { readFileSync } from 'node:fs'
import { expect } from 'vitest'
import { make, Service } from '../../../src/kube/kinds.ts'
import { eventually } from '../waiting.ts'

const SERVER = readFileSync(new URL('toolbox-server.js', import.meta.url), 'utf8')

/** A pod that stands for a client or a small server in the cluster. It needs the image `nodejs`. */
export async function startToolbox({ client, images }, ns) {
  const command = ['node', '--input-type=module', '--eval', SERVER]
  const { metadata } = await ns.serve('toolbox', { image: images.nodejs, command, port: 8080 })
  const ports = [{ port: 443, targetPort: 8081 }]
  await ns.apply(make(Service, { name: 'silent' }, { spec: { selector: { app: 'toolbox' }, ports } }))
  const proxy = `/api/v1/namespaces/${ns.name}/pods/${metadata.name}:8080/proxy`
  const call = (path, body) => client.transport.json({ method: 'POST', path: proxy + path, body })

  const toolbox = {
    url: `http://${ns.host('toolbox')}:8080`,
    /** A Service that takes connections on port 443 and never answers. */
    silent: { namespace: ns.name, name: 'silent' },
    serveFile: (path, content) => call('/file', { path, base64: Buffer.from(content).toString('base64') }),
    startWriting: (options) => call('/start-writing', options),
    /** How many lines it has `sent`, and the numbers of those that were `acknowledged`. */
    written: () => call('/written', {}),

    /** Takes Node's options for a request, and `body` or `json`. Resolves to `status` and `body`, or to `error`. */
    request(url, { json, ...options } = {}) {
      const content = json && {
        method: 'POST',
        body: JSON.stringify(json),
        headers: { 'Content-Type': 'application/json', ...options.headers },
      }
      return call('/request', { url, ...options, ...content })
    },

    /** Resolves to the body of a successful answer. */
    async fetch(url, options) {
      const { status, body, error } = await toolbox.request(url, options)
      if (!(status < 300)) throw new Error(`${url}: ${error ?? `${status} ${body.slice(0, 500)}`}`)
      return body
    },
    json: async (url, options) => JSON.parse(await toolbox.fetch(url, options)),
  }
  await eventually(async () => expect(await toolbox.request(toolbox.url)).toMatchObject({ status: 404 }))
  return toolbox
}
