import type { Resource, SyncContext } from 'keelson'
import { Deployment } from 'keelson/kube'
import { accessTo, type Target } from '../session/access.ts'
import type { LedgerFormat } from '../session/ledger.ts'
import { haveOwnDatabases } from '../session/pods.ts'
import { type Contact, connect } from '../session/session.ts'
import type { Settings } from '../settings.ts'
import { adminUrlOf } from './admin-url.ts'
import { certSecretRefusal } from './author.ts'
import type { Blueprint } from './blueprint.ts'
import { CHILD_KINDS } from './children.ts'
import { configuredIngresses } from './ingress.ts'

/** Finds an instance by its live children, and signs in to it. */
export async function syncInstance(
  blueprint: Blueprint,
  ledger: LedgerFormat,
  settings: Settings,
  context: SyncContext,
): Promise<Contact> {
  const contact = await contactOf(blueprint, ledger, settings, context)
  const { waitingFor } = contact
  if (waitingFor) context.report({ severity: 'waiting', reason: 'Starting', message: `waiting for ${waitingFor}` })
  return contact
}

async function contactOf(
  blueprint: Blueprint,
  ledger: LedgerFormat,
  settings: Settings,
  context: SyncContext,
): Promise<Contact> {
  const { owner, spec, names } = blueprint
  const children = CHILD_KINDS.flatMap((kind) => context.existing(kind))
  const address = adminUrlOf(blueprint, children, settings)
  if ('waitingFor' in address) return address
  const [deployment] = context.existing(Deployment)
  const refusalOf: Target['refusalOf'] = (secret) => certSecretRefusal(owner as Resource, secret, context)
  const access = await accessTo({ spec, url: address.url, deployment, refusalOf }, settings, context)
  const areApart = haveOwnDatabases(spec, deployment)
  const isByIngress = Boolean(spec.client?.preferIngress) && configuredIngresses(spec).length > 0
  if (areApart && isByIngress)
    context.report({
      severity: 'stalled',
      reason: 'DatabaseNotShared',
      path: ['spec', 'client', 'preferIngress'],
      message: 'each pod has a database of its own, and only one of them can be reached this way',
      next: 'Give Grafana a database in config.database, or run one replica, or remove preferIngress',
    })
  const pods = spec.external
    ? undefined
    : { deployment, service: names.service, haveOwnDatabases: areApart && !isByIngress }
  return connect(owner, { access, ledger, pods }, context)
}
