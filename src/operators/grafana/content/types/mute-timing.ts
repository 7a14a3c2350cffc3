import { GrafanaMuteTiming } from '../../api/notifications.ts'
import { provenance } from '../../client/api.ts'
import { path } from '../../client/client.ts'
import { defineContent } from '../controller.ts'
import { alike, isLockedIfDue } from './compare.ts'

type Interval = GrafanaMuteTiming['spec']['time_intervals'][number]

const MUTE_TIMINGS = '/api/v1/provisioning/mute-timings'
const MONTHS = 'january february march april may june july august september october november december'.split(' ')

const addressOf = (name: string): string => MUTE_TIMINGS + path`/${name}`

export const muteTiming = defineContent({
  for: GrafanaMuteTiming,
  condition: 'MuteTimingSynchronized',
  list: 'muteTimings',

  declare: ({ spec: { name, time_intervals, editable } }) => ({ wanted: { name, time_intervals, editable } }),

  identify: ({ name }) => name,

  async place(name, { editable, ...timing }, { api, converge }) {
    await converge<{ time_intervals?: Interval[]; provenance?: string }>({
      read: () => api.find(addressOf(name)),
      matches: (live) =>
        alike(live.time_intervals?.map(comparable), timing.time_intervals.map(comparable)) &&
        isLockedIfDue(live, editable),
      write: (live) =>
        api.write(live ? 'PUT' : 'POST', live ? addressOf(name) : MUTE_TIMINGS, timing, provenance(editable)),
    })
  },

  remove: (name, { api }) => api.delete(addressOf(name)),
})

/** Grafana gives ranges back in lower case, with months as numbers, and a range of one as that one. */
function comparable({ times, location, ...ranges }: Interval): object {
  const plain = (range: string): string => {
    const ends = range.toLowerCase().split(':')
    return [...new Set(ends.map((end) => String(MONTHS.indexOf(end) + 1 || Number(end) || end)))].join(':')
  }
  return {
    times,
    location,
    ...Object.fromEntries(Object.entries(ranges).map(([name, list]) => [name, list?.map(plain)])),
  }
}
