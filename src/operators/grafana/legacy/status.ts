import type { Controller, Resource, Result, StatedStatus } from 'keelson'

/** What the legacy kinds share. None of them has a webhook. */
export const LEGACY_OPTIONS = {
  admission: { validates: false },
  // Version 2 of the Go operator set it, and no later one took it off.
  takeover: { finalizer: 'grafana.cleanup' },
} satisfies Partial<Controller>

/** The result in the legacy operator's words, in which `failing` also stands for a wait. */
export function phaseOf({
  state,
  ready,
  failure,
}: Result): Required<Pick<StatedStatus<Resource>, 'conditions' | 'eventReason'>> & { phase: string; message: string } {
  return {
    phase: state === 'current' ? 'reconciling' : 'failing',
    message: state === 'current' ? 'success' : ready.message,
    conditions: { Ready: state === 'progressing' && !failure ? { status: 'Unknown' } : {} },
    eventReason: 'ProcessingError',
  }
}
