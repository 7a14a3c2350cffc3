import type { GrafanaDashboard } from '../../api/dashboards.ts'
import { path } from '../../client/client.ts'
import type { Site } from '../type.ts'
import { alike, pick } from './compare.ts'

export interface Share {
  uid: string
  accessToken: string
  isEnabled: boolean
  annotationsEnabled: boolean
  timeSelectionEnabled: boolean
}

/** Contains the uid of the share that the resource has made. It is stored first, so that a link is never forgotten. */
const SHARED_ANNOTATION = 'operator.grafana.com/public-sharing'

export function shareOf({ metadata: { uid = '' }, spec: { publicSharing } }: GrafanaDashboard): Share | undefined {
  if (!publicSharing) return undefined
  const { accessToken = uid, enabled, annotationsEnabled = false, timeSelectionEnabled = false } = publicSharing
  return {
    uid,
    accessToken: accessToken.replaceAll('-', '').toLowerCase(),
    isEnabled: enabled,
    annotationsEnabled,
    timeSelectionEnabled,
  }
}

/** A link that somebody made in the UI is left alone, unless the resource declares one. */
export async function placeShare(dashboardUid: string, share: Share | undefined, site: Site): Promise<void> {
  const { api, context } = site
  const address = path`/api/dashboards/uid/${dashboardUid}/public-dashboards`
  const addressOf = ({ uid }: Share): string => address + path`/${uid}`
  const madeEarlier = context.self.latest().metadata.annotations?.[SHARED_ANNOTATION]
  if (!share) {
    const live = madeEarlier && (await api.find<Share>(address))
    if (live && live.uid === madeEarlier) await api.delete(addressOf(live))
    return
  }
  await context.self.amend(({ metadata }) =>
    metadata.annotations?.[SHARED_ANNOTATION] === share.uid
      ? undefined
      : { metadata: { annotations: { [SHARED_ANNOTATION]: share.uid } } },
  )
  await site.converge<Share>({
    name: 'share',
    read: () => api.find(address),
    matches: (live) => alike(pick(live, Object.keys(share)), share),
    async write(live) {
      if (live?.uid === share.uid && live.accessToken === share.accessToken)
        return api.write('PATCH', addressOf(live), share)
      if (live) await api.delete(addressOf(live))
      return api.write('POST', address, share).catch(async (error: unknown) => {
        if (live) await api.write('POST', address, pick(live, Object.keys(share)))
        throw error
      })
    },
  })
}
