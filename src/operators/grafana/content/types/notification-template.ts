import { GrafanaNotificationTemplate } from '../../api/notifications.ts'
import { provenance } from '../../client/api.ts'
import { path } from '../../client/client.ts'
import { defineContent } from '../controller.ts'
import { isLockedIfDue } from './compare.ts'

const addressOf = (name: string): string => path`/api/v1/provisioning/templates/${name}`

export const notificationTemplate = defineContent({
  for: GrafanaNotificationTemplate,
  condition: 'NotificationTemplateSynchronized',
  list: 'notificationTemplates',

  declare: ({ spec: { name, template = '', editable = true } }) => ({ wanted: { name, template, editable } }),

  identify: ({ name }) => name,

  async place(name, { template, editable }, { api, converge }) {
    await converge<{ template: string; provenance?: string }>({
      read: () => api.find(addressOf(name)),
      matches: (live) =>
        [template.trim(), wrapped(name, template)].includes(live.template.trim()) && isLockedIfDue(live, editable),
      write: () => api.write('PUT', addressOf(name), { template }, provenance(editable)),
    })
  },

  remove: (name, { api }) => api.delete(addressOf(name)),
})

/** As Grafana stores a template that defines nothing. */
function wrapped(name: string, template: string): string {
  const lines = template.trim().split('\n')
  return [`{{ define "${name}" }}`, ...lines.map((line) => `  ${line}`), '{{ end }}'].join('\n')
}
