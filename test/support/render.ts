import { renderOffline } from '../../src/inspect/offline.ts'
import { openTelemetry } from '../../src/operators/opentelemetry/operator.ts'
import { formatProblem } from '../../src/runtime/controller/problems.ts'
import { collector } from './collectors.ts'

/** Renders a collector named `edge` in the namespace `shop`, with no cluster. */
export async function renderCollector(spec = {}, { metadata, settings = {}, others } = {}) {
  const [controller] = openTelemetry.controllers(openTelemetry.settings.parse(settings))
  const { children, warnings, mistakes } = await renderOffline(
    controller,
    collector(spec, { namespace: 'shop', ...metadata }),
    others,
  )
  const child = (kind, name) =>
    children.find((object) => object.kind === kind && (!name || object.metadata.name === name))
  const template = children.find((object) => object.spec?.template)?.spec.template
  return {
    names: children.map(({ kind, metadata }) => `${kind} ${metadata.name}`),
    children,
    child,
    template,
    container: template?.spec.containers[0],
    warnings: warnings.map(formatProblem),
    mistakes: mistakes.map(formatProblem),
  }
}
