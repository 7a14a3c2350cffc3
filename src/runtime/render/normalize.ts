import { plain } from '../../kube/json.ts'
import { Service } from '../../kube/kinds.ts'
import { describe, isKind, type KubeObject } from '../../kube/objects.ts'
import { withEncodedData } from '../../kube/secrets.ts'
import { isWorkload } from '../../kube/workloads.ts'
import type { Problem } from '../controller/problems.ts'
import { warning } from '../controller/problems.ts'

/** A copy of a rendered child in the form that server-side apply needs. */
export function normalize(rendered: KubeObject, namespace: string | undefined, warnings: Problem[]): KubeObject {
  const { name, namespace: _, ...metadata } = rendered.metadata
  const child: KubeObject = plain({ ...withEncodedData(rendered), metadata: { name, namespace, ...metadata } })

  // Create and update accept a repeated key in a keyed list, but apply answers 500 (kubernetes#121575).
  const lastOfEach = <T>(items: T[], what: string, key: (item: T) => string): T[] => {
    const last = new Map(items.map((item) => [key(item), item]))
    for (const repeated of new Set(items.filter((item) => last.get(key(item)) !== item).map(key))) {
      warnings.push(
        warning({ message: `${describe(child)} has ${what} ${repeated} more than once, and only the last counts` }),
      )
    }
    return items.filter((item) => last.get(key(item)) === item)
  }

  if (isKind(Service, child) && child.spec?.ports) {
    child.spec.ports = lastOfEach(withProtocol(child.spec.ports), 'port', ({ port, protocol }) => `${port}/${protocol}`)
  }
  const pod = isWorkload(child) ? child.spec?.template.spec : undefined
  for (const container of [...(pod?.initContainers ?? []), ...(pod?.containers ?? [])]) {
    container.env &&= lastOfEach(container.env, 'the variable', ({ name }) => name)
    container.ports &&= lastOfEach(
      withProtocol(container.ports),
      'port',
      ({ containerPort, protocol }) => `${containerPort}/${protocol}`,
    )
  }
  return child
}

/** The protocol is part of a port's key. */
function withProtocol<T extends { protocol?: string }>(ports: T[]): T[] {
  return ports.map((port) => ({ ...port, protocol: port.protocol || 'TCP' }))
}
