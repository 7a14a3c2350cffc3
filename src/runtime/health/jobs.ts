import type { Job } from '../../kube/kinds.ts'
import { describe, type ObjectOf } from '../../kube/objects.ts'
import type { Problem } from '../controller/problems.ts'
import { type Health, kubectl, subjectOf } from './health.ts'

export function jobHealth(job: ObjectOf<typeof Job>): Health {
  const end = job.status?.conditions?.find(
    ({ type, status }) => ['Complete', 'Failed'].includes(type) && status === 'True',
  )
  if (end?.type === 'Complete') return { object: job, children: [] }
  const own = { subject: subjectOf(job), next: `See ${kubectl('logs', job)}` }
  const problem: Problem = end
    ? { ...own, severity: 'stalled', reason: 'JobFailed', message: `${describe(job)} has failed: ${end.message}` }
    : { ...own, severity: 'waiting', reason: 'JobRunning', message: `${describe(job)} has not finished` }
  return { object: job, problem, children: [] }
}
