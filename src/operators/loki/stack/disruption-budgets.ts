import { type KubeObject, make, PodDisruptionBudget } from 'keelson/kube'
import { COMPACTOR } from './components.ts'
import type { Stack } from './stack.ts'

export function disruptionBudgets(stack: Stack): KubeObject[] {
  return stack.components
    .filter((component) => component !== COMPACTOR)
    .map((component) =>
      make(PodDisruptionBudget, stack.metadata(component), {
        spec: { maxUnavailable: 1, selector: { matchLabels: stack.labels(component) } },
      }),
    )
}
