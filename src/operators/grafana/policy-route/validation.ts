import { InvalidInput } from 'keelson'
import { parseField } from 'keelson/advanced'
import type { Path } from 'keelson/kube'
import { nestedRoute, type Route } from '../api/notifications.ts'

const OPERATORS = ['=', '!=', '=~', '!~']

/** Checks a route and all that is written below it. */
export function checkRoute(route: Route, at: Path): void {
  if (route.routeSelector && route.routes?.length)
    throw new InvalidInput('FieldsMutuallyExclusive', {
      path: at,
      message: 'may have routes or routeSelector, but not both',
    })
  const wrong =
    route.object_matchers?.findIndex(
      ([, operator = '', ...rest]) => !OPERATORS.includes(operator) || rest.length !== 1,
    ) ?? -1
  if (wrong >= 0) {
    const message = `must be a label, one of ${OPERATORS.join(' ')}, and a value`
    throw new InvalidInput('InvalidSpec', { path: [...at, 'object_matchers', wrong], message })
  }
  for (const [index, below] of (route.routes ?? []).entries()) {
    const path = [...at, 'routes', index]
    checkRoute(parseField(nestedRoute, below, path), path)
  }
}
