import { defineController, defineKind, defineOperator, int32, object, READY_COLUMNS, Referenced, z } from 'keelson'
import { ConfigMap, Deployment, digestOf, make, Service } from 'keelson/kube'

export const Website = defineKind({
  apiVersion: 'example.com/v1',
  kind: 'Website',
  plural: 'websites',
  description: 'Serves the files in a ConfigMap.',
  spec: object({
    pages: z.string().describe('The ConfigMap with the files. It needs an index.html.'),
    replicas: int32.min(0).default(2).describe('How many pods serve them.'),
  }),
  status: { url: z.string().optional() },
  columns: [{ name: 'URL', type: 'string', jsonPath: '.status.url' }, ...READY_COLUMNS],
})

export const websites = defineOperator({
  name: 'website',
  settings: z.object({
    serverImage: z.string().default('nginxinc/nginx-unprivileged:1.29').describe("the web server's image"),
  }),
  controllers: ({ serverImage }) => [
    defineController({
      for: Website,
      owns: [Deployment, Service],
      reads: [ConfigMap],

      async render({ metadata: { name }, spec }, context) {
        // This read is recorded, so the ConfigMap's arrival or change leads to another reconcile.
        const path = ['spec', 'pages']
        const pages = await Referenced.read(context, { kind: 'ConfigMap', name: spec.pages, path, reason: 'Pages' })
        pages.required('index.html')

        const labels = { 'example.com/website': name }
        const volumeMounts = [{ name: 'pages', mountPath: '/usr/share/nginx/html' }]
        const template = {
          metadata: { labels, annotations: { 'example.com/pages': digestOf(pages.values) } },
          spec: {
            containers: [{ name: 'server', image: serverImage, volumeMounts }],
            volumes: [{ name: 'pages', configMap: { name: spec.pages } }],
          },
        }
        const selector = { matchLabels: labels }
        return [
          make(Deployment, { name }, { spec: { replicas: spec.replicas, selector, template } }),
          make(Service, { name }, { spec: { selector: labels, ports: [{ port: 80, targetPort: 8080 }] } }),
        ]
      },

      status: ({ metadata: { name, namespace } }) => ({ url: `http://${name}.${namespace}.svc` }),
    }),
  ],
})
