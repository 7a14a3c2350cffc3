import pino, { type Logger } from 'pino'

export type { Logger }

export const LOG_LEVELS = ['debug', 'info', 'warn', 'error'] as const

/** JSON lines on standard error, written at once so that the last line before a crash is not lost. */
export function createLogger(level: (typeof LOG_LEVELS)[number] | 'silent'): Logger {
  return pino(
    {
      level,
      base: undefined,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
    },
    pino.destination({ fd: 2, sync: true }),
  )
}
