/** Runs in which the operator serves its webhooks, as an installation does. */
import getPort from 'get-port'
import { webhookConfigurations } from '../../src/install/installation.ts'
import { hasCode } from '../../src/kube/errors.ts'
import { OPERATORS } from '../../src/operators/index.ts'

/**
 * The same scenario with webhooks. They fail closed for the whole cluster, and a CRD has one address for conversions, so
 * such a run has the sandbox to itself.
 */
export function withWebhooks(scenario) {
  return {
    ...scenario,
    name: `${scenario.name}-with-webhooks`,
    hasWebhooks: true,
    async prepare(run) {
      const flags = (await scenario.prepare?.(run)) ?? []
      return [...flags.filter((flag) => flag !== '--trust-authors'), await registerWebhooks(run)]
    },
  }
}

async function registerWebhooks(run) {
  const { client, scenario } = run
  const address = `127.0.0.1:${await getPort({ host: '127.0.0.1' })}`
  const controllers = OPERATORS.filter(({ name }) => scenario.operators.includes(name)).flatMap((operator) =>
    operator.controllers(operator.settings.parse({})),
  )
  for (const configuration of webhookConfigurations(controllers, { url: `https://${address}` })) {
    const kind = await client.discover(configuration)
    const created = await client.create(kind, configuration)
    run.atEnd(() => client.delete(kind, created))
  }
  return `--webhook-bind-address=${address}`
}

/** The server's own words for a webhook that gave no answer, and for one that said no. */
export const isUnanswered = (error) => hasCode(error, 500) && error.message.includes('webhook')
export const isDenied = (error) => hasCode(error, 400, 403) && error.message.includes('denied the request')
