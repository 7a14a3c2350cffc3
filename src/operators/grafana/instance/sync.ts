import type { SyncContext } from 'keelson'
import { Deployment } from 'keelson/kube'
import { accessTo } from '../session/access.ts'
import type { LedgerFormat } from '../session/ledger.ts'
import { type Contact, connect } from '../session/session.ts'
import type { Settings } from '../settings.ts'
import { adminUrlOf } from './admin-url.ts'
import type { Blueprint } from './blueprint.ts'
import { CHILD_KINDS } from './children.ts'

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
  const access = await accessTo({ spec, url: address.url, deployment }, settings, context)
  const pods = spec.external ? undefined : { deployment, service: names.service }
  return connect(owner, { access, ledger, pods }, context)
}
