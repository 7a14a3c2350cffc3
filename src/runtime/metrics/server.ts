import http from 'node:http'
import https from 'node:https'
import type { Client } from '../../kube/client.ts'
import { loadIssuer } from '../certificates/pem.ts'
import type { KeyPair } from '../certificates/pki.ts'
import { type Address, type Answer, answering, close, listen, type Pages } from '../serving.ts'
import { Callers, METRICS_PATH } from './callers.ts'

export interface MetricsAddress extends Address {
  /** Over TLS, and only to callers who may get `/metrics`. */
  secure?: boolean
}

/** With TLS, it answers from the moment that it has a certificate. */
export class MetricsServer {
  readonly #server: http.Server
  #hasCertificate = false

  /** @param others pages that check their callers themselves */
  constructor({ secure }: MetricsAddress, client: Client, scrape: () => Promise<Answer>, others: Pages) {
    const callers = secure ? new Callers(client) : undefined
    const listener = answering({
      ...others,
      [METRICS_PATH]: async (_, { headers }) => (await callers?.refusalOf(headers.authorization)) ?? scrape(),
    })
    this.#server = secure ? https.createServer(listener) : http.createServer(listener)
  }

  listen(address: Address): Promise<void> {
    return listen(this.#server, address, 'metrics')
  }

  use(certificate: KeyPair): void {
    this.#hasCertificate = true
    if (this.#server instanceof https.Server) this.#server.setSecureContext(certificate)
  }

  /** For an installation with no webhooks, whose certificate it would share. No caller can verify this one. */
  async signOwnIfNeeded(): Promise<void> {
    if (this.#hasCertificate || !(this.#server instanceof https.Server)) return
    const { createCa, issueCertificate } = await loadIssuer()
    const ca = await createCa({ commonName: 'metrics-ca', days: 3650 })
    const own = await issueCertificate(ca, { commonName: 'metrics', hosts: ['localhost'], days: 3650 })
    if (!this.#hasCertificate) this.use(own)
  }

  close(): Promise<void> {
    return close(this.#server)
  }
}
