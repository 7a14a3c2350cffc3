/** What a process uses, as Linux accounts for it. */
import { readFileSync } from 'node:fs'
import type { Figures } from './results.ts'

const TICKS_PER_SECOND = 100

function statusMiB(pid: number, field: string): number {
  const [, kib] = new RegExp(`^${field}:\\s*(\\d+) kB`, 'm').exec(readFileSync(`/proc/${pid}/status`, 'utf8')) ?? []
  return Number(kib) / 1024
}

export function residentMiB(pid: number): number {
  return statusMiB(pid, 'VmRSS')
}

export function peakResidentMiB(pid: number): number {
  return statusMiB(pid, 'VmHWM')
}

function cpuSeconds(pid: number): number {
  const stat = readFileSync(`/proc/${pid}/stat`, 'utf8')
  // The program's name, in brackets, may contain spaces.
  const [user, system] = stat.slice(stat.lastIndexOf(')')).split(' ').slice(12, 14)
  return (Number(user) + Number(system)) / TICKS_PER_SECOND
}

/** Adds to the figures of some work what it cost the contender's process, if there is one. */
export async function withCosts([pid]: number[], work: () => Promise<Figures>): Promise<Figures> {
  if (pid === undefined) return work()
  const before = cpuSeconds(pid)
  return { ...(await work()), cpuSeconds: cpuSeconds(pid) - before, peakMiB: peakResidentMiB(pid) }
}
