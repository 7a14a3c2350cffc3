import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { parseQuantity } from '../../../src/kube/quantity.ts'
import { parseYaml } from '../../../src/kube/yaml.ts'
import { ROOT } from '../../support/process.ts'

export const MIB = 2 ** 20

const { resources } = parseYaml(readFileSync(join(ROOT, 'deploy/chart/values.yaml'), 'utf8'))
const CAP_MIB = parseQuantity(resources.limits.memory) / MIB

/** In a container, Node gives its heap half of the limit. */
export const CAPPED = { NODE_OPTIONS: `--max-old-space-size=${CAP_MIB / 2}` }

/**
 * Does for a process and its children what the installed Deployment's memory limit would, without needing a cgroup:
 * kills it once they hold more. The result stops that, and gives the peak.
 */
export function cap({ child }) {
  let peakMiB = 0
  const measure = () => {
    // The kernel's high-water mark has what happened between two looks.
    peakMiB = Math.max(peakMiB, mebibytes(child.pid, 'VmHWM'), familyMebibytes(child.pid))
    if (peakMiB > CAP_MIB) child.kill('SIGKILL')
  }
  const timer = setInterval(measure, 50)
  return () => {
    clearInterval(timer)
    measure()
    return { peakMiB: Math.ceil(peakMiB), problems: peakMiB > CAP_MIB ? [`it needed more than ${CAP_MIB} MiB`] : [] }
  }
}

function familyMebibytes(pid) {
  const children = read(`/proc/${pid}/task/${pid}/children`).split(' ').filter(Boolean)
  return children.reduce((sum, other) => sum + familyMebibytes(other), mebibytes(pid, 'VmRSS'))
}

function mebibytes(pid, field) {
  return Number(new RegExp(`${field}:\\s*(\\d+)`).exec(read(`/proc/${pid}/status`))?.[1] ?? 0) / 1024
}

/** The process may just have ended. */
function read(path) {
  try {
    return readFileSync(path, 'utf8')
  } catch {
    return ''
  }
}
