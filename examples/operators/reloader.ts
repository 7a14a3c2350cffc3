// A controller for a kind that is not its own. It restarts a Deployment's pods when a Secret or ConfigMap of theirs changes.
import { defineController, foreign, partial } from 'keelson'
import { inputsHash } from 'keelson/advanced'
import { ConfigMap, configsOf, Deployment, Secret } from 'keelson/kube'

const INPUTS = 'example.com/inputs'

export const reloader = defineController({
  for: foreign(Deployment, { matchLabels: { 'example.com/reload': 'true' } }),
  reads: [ConfigMap, Secret],

  // This becomes a webhook, for the selected Deployments alone.
  validate({ spec }, { reject, warn }) {
    if (spec.strategy?.type === 'Recreate') reject(['spec', 'strategy'], 'a reload would stop all pods at once')
    if (configsOf(spec.template.spec).length === 0) warn(['spec', 'template'], 'names no Secret or ConfigMap')
  },

  async render(deployment, context) {
    const { metadata, spec } = deployment
    const hash = await inputsHash(spec.template.spec ?? {}, [], context)
    // Pods that ran before we first saw them are taken to have read what is there now.
    const isChanged = (metadata.annotations?.[INPUTS] ?? hash) !== hash
    const stamp = isChanged ? hash : spec.template.metadata?.annotations?.[INPUTS]
    const fields = partial(deployment, {
      metadata: { annotations: { [INPUTS]: hash } },
      spec: stamp ? { template: { metadata: { annotations: { [INPUTS]: stamp } } } } : undefined,
    })
    return [fields]
  },
})
