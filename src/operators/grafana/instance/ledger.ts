import type { Grafana } from '../api/grafana.ts'
import { type Entry, formatEntry, type LedgerFormat, parseEntry } from '../session/ledger.ts'

const POLICY_ANNOTATION = 'operator.grafana.com/applied-notificationpolicy'

/** Every resource reads its whole list, several times. */
const parsedLists = new WeakMap<unknown[], Entry[]>()

/** The Go operator's own lists, so that each operator can carry on from the other. */
export const GRAFANA_LEDGER: LedgerFormat<Grafana> = {
  read({ metadata, status }, list) {
    const texts = list === 'notificationPolicy' ? [metadata.annotations?.[POLICY_ANNOTATION]] : (status?.[list] ?? [])
    const entries = parsedLists.get(texts) ?? texts.flatMap((text) => (text ? [parseEntry(text)] : []))
    parsedLists.set(texts, entries)
    return entries
  },
  write(_, list, entries) {
    const texts = entries.map(formatEntry)
    return list === 'notificationPolicy'
      ? { metadata: { annotations: { [POLICY_ANNOTATION]: texts[0] ?? null } } }
      : { status: { [list]: texts.length > 0 ? texts : null } }
  },
}
