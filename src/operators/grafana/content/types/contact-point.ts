import { InvalidInput } from 'keelson'
import { repeatedIndexes } from 'keelson/advanced'
import { isRecord } from 'keelson/kube'
import { GrafanaContactPoint, type Receiver } from '../../api/notifications.ts'
import { type Api, provenance } from '../../client/api.ts'
import { path } from '../../client/client.ts'
import type { Value } from '../../values.ts'
import { defineContent } from '../controller.ts'
import { alike, isLockedIfDue, pick } from './compare.ts'
import { withValues } from './values-from.ts'

interface LiveReceiver extends Omit<Receiver, 'valuesFrom'> {
  uid: string
  name: string
  provenance?: string
}

const CONTACT_POINTS = '/api/v1/provisioning/contact-points'
const RECEIVER_FIELDS = ['type', 'settings', 'uid', 'disableResolveMessage', 'valuesFrom'] as const
/** What Grafana shows in place of a secure setting. */
const REDACTED = '[REDACTED]'

export const contactPoint = defineContent({
  for: GrafanaContactPoint,
  condition: 'ContactPointSynchronized',
  list: 'contactPoints',

  validate({ spec }, { warn }) {
    const receivers = receiversOf(spec)
    for (const field of receivers === spec.receivers ? RECEIVER_FIELDS : [])
      if (spec[field]) warn(['spec', field], 'has no effect beside receivers')
  },

  async declare({ spec, metadata }, context) {
    const name = spec.name || metadata.name
    const receivers: LiveReceiver[] = []
    const secrets: Value[] = []
    for (const [index, { type, settings, uid, disableResolveMessage, valuesFrom }] of receiversOf(spec).entries()) {
      const at = ['spec', ...(spec.receivers?.length ? ['receivers', index] : []), 'valuesFrom']
      const found = await withValues(
        settings,
        valuesFrom,
        { at, fill: (_, value) => value, reason: 'InvalidSettings' },
        context,
      )
      receivers.push({
        uid: uid ?? `${metadata.uid}_${index}`,
        name,
        type,
        settings: found.filled,
        disableResolveMessage,
      })
      secrets.push(...found.secrets)
    }
    return { wanted: { name, receivers, editable: spec.editable ?? false }, secrets }
  },

  identify: ({ name }) => name,

  async place(name, { receivers, editable }, { api, converge }) {
    const headers = provenance(editable)
    const matches = (receiver: LiveReceiver, live: LiveReceiver | undefined): boolean =>
      live !== undefined &&
      isLockedIfDue(live, editable) &&
      alike(
        pick(live, RECEIVER_FIELDS),
        pick({ ...receiver, settings: asShown(receiver.settings, live.settings) }, RECEIVER_FIELDS),
      )
    await converge<LiveReceiver[]>({
      // Which settings are secure depends on the type, and on Grafana's version.
      sealed: true,
      read: () => receiversNamed(name, api),
      matches(live) {
        const present = byUid(live)
        return live.length === receivers.length && receivers.every((one) => matches(one, present.get(one.uid)))
      },
      essentials: (live) => ({ receivers: receivers.every(({ uid }) => byUid(live).has(uid)) }),
      async write(live = []) {
        const [present, wanted] = [byUid(live), byUid(receivers)]
        for (const receiver of receivers) {
          if (present.has(receiver.uid)) await api.write('PUT', addressOf(receiver), receiver, headers)
          else await api.write('POST', CONTACT_POINTS, receiver, headers)
        }
        // Last, since Grafana refuses to leave a contact point that is in use without a receiver.
        for (const surplus of live.filter(({ uid }) => !wanted.has(uid))) await api.delete(addressOf(surplus))
      },
    })
  },

  async remove(name, { api }) {
    for (const receiver of await receiversNamed(name, api)) await api.delete(addressOf(receiver))
  },
})

function receiversOf({ receivers, type, settings, ...single }: GrafanaContactPoint['spec']): Receiver[] {
  if (!receivers?.length && type && settings) return [{ ...single, type, settings }]
  if (!receivers?.length)
    throw new InvalidInput('InvalidContactPoint', {
      path: ['spec'],
      message: 'needs receivers, or both type and settings',
    })
  const [repeated] = repeatedIndexes(receivers.map(({ uid }, index) => uid || index))
  if (repeated === undefined) return receivers
  throw new InvalidInput('InvalidContactPoint', {
    path: ['spec', 'receivers', repeated, 'uid'],
    message: 'is that of an earlier receiver',
  })
}

function byUid(receivers: LiveReceiver[]): Map<string, LiveReceiver> {
  return new Map(receivers.map((receiver) => [receiver.uid, receiver]))
}

function addressOf({ uid }: LiveReceiver): string {
  return CONTACT_POINTS + path`/${uid}`
}

async function receiversNamed(name: string, api: Api): Promise<LiveReceiver[]> {
  const found = (await api.find<LiveReceiver[] | null>(CONTACT_POINTS + path`?name=${name}`)) ?? []
  return found.filter((receiver) => receiver.name === name)
}

/** Our settings, with those hidden that Grafana hides. */
function asShown(wanted: unknown, live: unknown): unknown {
  if (live === REDACTED && wanted) return REDACTED
  if (!isRecord(wanted) || !isRecord(live)) return wanted
  return Object.fromEntries(Object.entries(wanted).map(([name, value]) => [name, asShown(value, live[name])]))
}
