import * as z from 'zod'

const AGENTS = 'ghcr.io/open-telemetry/opentelemetry-operator/autoinstrumentation'
const WEB_SERVER_AGENT = `${AGENTS}-apache-httpd:1.0.4`

function image(language: string, fallback: string): z.ZodDefault<z.ZodString> {
  return z
    .string()
    .default(fallback)
    .meta({
      description: 'agent image of an Instrumentation that names none',
      env: `RELATED_IMAGE_AUTO_INSTRUMENTATION_${language}`,
    })
}

/** Written as for a Go program: alone, or with a value such as `=false`. */
function toggle(fallback: boolean, description: string, env?: string): z.ZodType<boolean> {
  const text = z.stringbool({ truthy: ['true', 't', '1'], falsy: ['false', 'f', '0'] })
  return z
    .union([z.boolean(), text], { error: 'must be true or false' })
    .default(fallback)
    .meta({ description: `${description} (default: ${fallback})`, env, valueIsOptional: true })
}

function enable(language: string, fallback = true): z.ZodType<boolean> {
  return toggle(fallback, 'inject this agent', `ENABLE_${language}_AUTO_INSTRUMENTATION`)
}

export const injectionSettings = {
  autoInstrumentationJavaImage: image('JAVA', `${AGENTS}-java:2.30.0`),
  autoInstrumentationNodejsImage: image('NODEJS', `${AGENTS}-nodejs:0.78.0`),
  autoInstrumentationPythonImage: image('PYTHON', `${AGENTS}-python:0.64b0`),
  autoInstrumentationDotnetImage: image('DOTNET', `${AGENTS}-dotnet:1.16.0`),
  autoInstrumentationGoImage: image(
    'GO',
    'ghcr.io/open-telemetry/opentelemetry-go-instrumentation/autoinstrumentation-go:v0.24.0',
  ),
  autoInstrumentationApacheHttpdImage: image('APACHE_HTTPD', WEB_SERVER_AGENT),
  autoInstrumentationNginxImage: image('NGINX', WEB_SERVER_AGENT),
  enableJavaInstrumentation: enable('JAVA'),
  enableNodejsInstrumentation: enable('NODEJS'),
  enablePythonInstrumentation: enable('PYTHON'),
  enableDotnetInstrumentation: enable('DOTNET'),
  // Its container is privileged.
  enableGoInstrumentation: enable('GO', false),
  enableApacheHttpdInstrumentation: enable('APACHE_HTTPD'),
  enableNginxInstrumentation: enable('NGINX'),
  enableMultiInstrumentation: toggle(true, 'let each language name its containers', 'ENABLE_MULTI_INSTRUMENTATION'),
  nativeSidecars: toggle(true, 'from Kubernetes 1.29, inject a collector as an init container that keeps running'),
}
