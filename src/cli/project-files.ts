/** What `init` writes. */
import packageJson from '../../package.json' with { type: 'json' }

const CONTROLLER = `import { defineController, defineKind, defineOperator, object, READY_COLUMNS, z } from 'keelson'
import { ConfigMap, make } from 'keelson/kube'

export const Greeting = defineKind({
  apiVersion: 'example.com/v1',
  kind: 'Greeting',
  plural: 'greetings',
  description: 'Puts a greeting in a ConfigMap.',
  spec: object({ to: z.string().default('world').describe('Whom to greet.') }),
  status: {},
  columns: READY_COLUMNS,
})

export const greeter = defineOperator({
  name: 'greeter',
  settings: z.object({ greeting: z.string().default('Hello').describe('how each greeting starts') }),
  controllers: ({ greeting }) => [
    defineController({
      for: Greeting,
      owns: [ConfigMap],
      render: ({ metadata: { name }, spec }) => [make(ConfigMap, { name }, { data: { text: greeting + ', ' + spec.to } })],
    }),
  ],
})
`

const TEST = `import { deepEqual } from 'node:assert/strict'
import { test } from 'node:test'
import { ConfigMap, make } from 'keelson/kube'
import { checkController, renderChildren } from 'keelson/testing'
import { Greeting, greeter } from './greeting.js'

const greeting = (to: string) => make(Greeting, { name: 'hi' }, { spec: { to } })

test('greets by name', async () => {
  const children = await renderChildren(greeting('shop'), { operators: [greeter] })
  deepEqual(children, [make(ConfigMap, { name: 'hi', namespace: 'default' }, { data: { text: 'Hello, shop' } })])
})

// It starts a real API server, which is downloaded the first time.
test('is pure, and survives a kill after each write', () =>
  checkController([greeting('shop'), greeting('till')], { operators: [greeter] }))
`

const EXAMPLE = `apiVersion: example.com/v1
kind: Greeting
metadata:
  name: hi
spec:
  to: shop
`

function dockerfile(archive: string): string {
  return `FROM docker.io/library/node:22-bookworm-slim AS build
WORKDIR /app
COPY package.json package-lock.json tsconfig.json ${archive} ./
RUN npm ci
COPY src src
RUN npm run build && npm prune --omit=dev

FROM gcr.io/distroless/nodejs22-debian13:nonroot
COPY --chmod=644 package.json /app/
COPY --from=build /app/node_modules /app/node_modules
COPY --from=build /app/dist /app/dist
# A number, since the kubelet cannot tell from a name that the user is not root.
USER 65532:65532
ENTRYPOINT ["/nodejs/bin/node", "/app/dist/main.js"]
`
}

function readme(name: string): string {
  const image = `registry.example.com/${name}:0.1.0`
  const commands = [
    'npm install',
    'npm test',
    'npm start          # a local cluster with example.yaml in it',
    `docker build -t ${image} . && docker push ${image}`,
    `node dist/main.js manifests --image ${image} | kubectl apply -f -`,
  ]
  return `# ${name}\n\nA Kubernetes operator. Its controller is in \`src/greeting.ts\`.\n\n\`\`\`sh\n${commands.join('\n')}\n\`\`\`\n`
}

/** By path. `archive` is the file that has the library. */
export function projectFiles(name: string, archive: string): Record<string, string> {
  const json = (value: object): string => `${JSON.stringify(value, null, 2)}\n`
  return {
    'package.json': json({
      name,
      version: '0.1.0',
      private: true,
      type: 'module',
      scripts: {
        build: 'tsc',
        start: 'tsc && node dist/main.js sandbox -f example.yaml',
        test: 'tsc && cd dist && node --test',
      },
      dependencies: { keelson: `file:${archive}` },
      devDependencies: { typescript: packageJson.devDependencies.typescript },
    }),
    'tsconfig.json': json({
      compilerOptions: { strict: true, module: 'nodenext', types: ['node'], rootDir: 'src', outDir: 'dist' },
      include: ['src'],
    }),
    'src/greeting.ts': CONTROLLER,
    'src/greeting.test.ts': TEST,
    'src/main.ts': `import { runProgram } from 'keelson/cli'
import { greeter } from './greeting.js'

await runProgram({ name: '${name}', version: '0.1.0', operators: [greeter] })
`,
    'example.yaml': EXAMPLE,
    Dockerfile: dockerfile(archive),
    '.gitignore': 'dist\nnode_modules\n',
    '.dockerignore': 'dist\nnode_modules\n',
    'README.md': readme(name),
  }
}
