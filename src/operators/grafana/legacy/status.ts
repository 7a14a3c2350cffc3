import { type Controller, type Outcome, readyCondition, type StatedCondition } from 'keelson'

/** `failing` also stands for a wait, which its message then starts with. */
export const WAITING = 'waiting for '

/** What the legacy kinds share, such as how they report a failure. None of them has a webhook. */
export const LEGACY_REPORTING = {
  admission: { validates: false },
  takeover: {
    // Version 2 of the Go operator set it, and no later one took it off.
    finalizer: 'grafana.cleanup',
    failureEvent: 'ProcessingError',
    statusOfUnreadable: ({ message }: Error) => ({ phase: 'failing', message }),
  },
} satisfies Partial<Controller>

/** The legacy fields, and a condition that says the same to `kubectl wait` and `keelson status`. */
export function phaseOf(ready: StatedCondition): { phase: string; message: string; conditions: StatedCondition[] } {
  const isReady = ready.status === 'True'
  return {
    phase: isReady ? 'reconciling' : 'failing',
    message: isReady ? 'success' : ready.message,
    conditions: [ready],
  }
}

export function readyUnlessWaiting(outcome: Outcome<{ waitingFor?: string }>): StatedCondition {
  const waitingFor = outcome.error ? undefined : outcome.synced?.waitingFor
  return waitingFor
    ? { type: 'Ready', status: 'Unknown', reason: 'Starting', message: WAITING + waitingFor }
    : readyCondition(outcome)
}
