// A CronJob in small: two API versions, the time as an input, and children that run once.
import { defineController, defineKind, duration, int32, object, olderSpec, withPolicy, z } from 'keelson'
import { isKind, Job, make, parseDuration } from 'keelson/kube'

const spec = object({
  image: z.string(),
  every: duration.refine((text) => (parseDuration(text) ?? 0) >= 1000, 'must be at least 1s'),
})

export const PeriodicJob = defineKind({
  apiVersion: 'example.com/v2',
  kind: 'PeriodicJob',
  plural: 'periodicjobs',
  description: 'Runs an image at fixed intervals, never twice at once.',
  spec,
  status: { succeeded: int32.optional().describe('How many of the Jobs that are kept have succeeded.') },
  olderVersions: [
    olderSpec('v1', object({ image: z.string(), seconds: z.number() }), spec, {
      toCurrent: ({ image, seconds }) => ({ image, every: `${seconds}s` }),
      fromCurrent: ({ image, every }) => ({ image, seconds: (parseDuration(every) ?? 0) / 1000 }),
    }),
  ],
})

const KEPT = 3

export const periodicJobs = defineController({
  for: PeriodicJob,
  owns: [Job],

  render({ metadata, spec }, { now, wakeAt, existing }) {
    const periodMs = parseDuration(spec.every) ?? 0
    const startMs = now.getTime() - (now.getTime() % periodMs)
    wakeAt(new Date(startMs + periodMs))

    const name = `${metadata.name}-${Math.floor(startMs / 1000)}`
    const earlier = existing(Job)
      .filter((job) => job.metadata.name !== name)
      .sort((a, b) => b.metadata.name.localeCompare(a.metadata.name))
    const kept = earlier.slice(0, KEPT - 1).map((job) => withPolicy(job, { apply: 'skip' }))
    if (earlier.some((job) => job.status?.active)) return kept

    const pod = { containers: [{ name: 'job', image: spec.image }] }
    const job = make(Job, { name }, { spec: { template: { spec: { ...pod, restartPolicy: 'Never' } } } })
    // A failed run is a warning, since the next one may do better.
    return [withPolicy(job, { once: true, dispensable: true }), ...kept]
  },

  status: (_, { children }) => ({
    succeeded: children.filter((child) => isKind(Job, child) && child.status?.succeeded).length,
  }),
})
