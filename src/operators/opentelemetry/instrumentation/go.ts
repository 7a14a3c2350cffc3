import type { IContainer } from 'kubernetes-models/v1'
import { addVolumes } from '../injection/draft.ts'
import { AGENT_NAME, agentContainerBase } from './delivery.ts'
import type { Language } from './language.ts'

const EXECUTABLE = { variable: 'OTEL_GO_AUTO_TARGET_EXE', annotation: 'otel-go-auto-target-exe' }
const KERNEL_DEBUG = { name: 'kernel-debug', mountPath: '/sys/kernel/debug' }

/** The agent uses eBPF, and watches the application's process from a container of its own. */
export const go: Language = {
  name: 'go',
  agent: { field: 'go', setting: 'Go', requests: { cpu: '50m', memory: '64Mi' } },
  refusesInitContainers: true,
  requires: EXECUTABLE,
  companion(target) {
    const { pod, spec, annotation } = target
    if (pod.shareProcessNamespace === false) throw new Error('the pod sets shareProcessNamespace to false')
    // With the host's processes in view there is nothing to share, and the API server refuses both together.
    if (!pod.hostPID) pod.shareProcessNamespace = true
    const executable = annotation(EXECUTABLE.annotation)
    const agent: IContainer = {
      ...agentContainerBase(target),
      name: AGENT_NAME,
      env: executable ? [{ name: EXECUTABLE.variable, value: executable }] : [],
      securityContext: spec.go?.securityContext ?? { privileged: true, runAsUser: 0 },
      volumeMounts: [KERNEL_DEBUG],
    }
    pod.containers.push(agent)
    addVolumes(pod, [{ name: KERNEL_DEBUG.name, hostPath: { path: KERNEL_DEBUG.mountPath } }])
    return agent
  },
}
