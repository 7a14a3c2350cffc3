import { Command, Option } from 'commander'
import { IMAGES } from './images.ts'

const CRDS =
  'https://github.com/prometheus-operator/prometheus-operator/releases/download/v0.93.0/stripped-down-crds.yaml'

/** `images` has the image of each program, by its name in `IMAGES`. */
export function parseOptions(argv) {
  const command = new Command('npm run e2e --')
    .description('runs Keelson and what it deploys as real pods, on a cluster that can be thrown away')
    .requiredOption('--context <name>', 'the kubeconfig context of that cluster')
    .option('--kubeconfig <file>', 'default: as for kubectl')
    .option('--only <pattern>', 'a regular expression for the names of scenarios', (text) => RegExp(text), /./)
    .option('--keep', "leave a failed scenario's namespaces in place")
    .option('--storage-class <name>', 'for the volumes of Loki and Dapr', 'standard')
    .option('--image-registry <host>', "a mirror that has the core collector's default image")
    .option('--s3-endpoint <url>', 'an S3 server as pods reach it, with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY')
    .option('--s3-region <name>', "that server's", 'us-east-1')
    .option('--monitoring-crds <file, folder or url>', "the Prometheus operator's CRDs", CRDS)
    .option('--prometheus-version <version>', 'the one in --prometheus-image (default: its tag)')
    .exitOverride()
  const flags = Object.entries(IMAGES).map(([name, [image, what]]) => {
    const option = new Option(`--${name}-image <name>`, what).default(image)
    command.addOption(option)
    return [name, option.attributeName()]
  })
  const options = command.parse(argv).opts()
  // kubectl reads an empty name as the current context.
  if (!options.context) command.error('error: --context needs a name')
  return { ...options, images: Object.fromEntries(flags.map(([name, key]) => [name, options[key]])) }
}
