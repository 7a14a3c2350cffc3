/** Settings are named by dotted paths. */
export interface Integration {
  /** In each entry, `|` separates settings of which one is enough. */
  required: string[]
  secret: string[]
}

const TLS = ['tlsConfig.caCertificate', 'tlsConfig.clientCertificate', 'tlsConfig.clientKey']
const SECRET_URL = { required: ['url'], secret: ['url'] }

/** By a receiver's `type`, in lower case. */
export const INTEGRATIONS = new Map<string, Integration>(
  Object.entries({
    dingding: SECRET_URL,
    discord: SECRET_URL,
    email: { required: ['addresses'], secret: [] },
    googlechat: SECRET_URL,
    jira: { required: ['api_url', 'project', 'issue_type'], secret: ['user', 'password', 'api_token'] },
    kafka: { required: ['kafkaRestProxy', 'kafkaTopic'], secret: ['password'] },
    line: { required: ['token'], secret: ['token'] },
    mqtt: { required: ['brokerUrl', 'topic'], secret: ['password', ...TLS] },
    oncall: { required: ['url'], secret: ['password', 'authorization_credentials'] },
    opsgenie: { required: ['apiKey'], secret: ['apiKey'] },
    pagerduty: { required: ['integrationKey'], secret: ['integrationKey'] },
    'prometheus-alertmanager': { required: ['url'], secret: ['basicAuthPassword'] },
    pushover: { required: ['apiToken', 'userKey'], secret: ['apiToken', 'userKey'] },
    sensugo: { required: ['url', 'apikey'], secret: ['apikey'] },
    slack: { required: ['url|token', 'url|recipient'], secret: ['url', 'token'] },
    sns: { required: ['topic_arn|target_arn|phone_number'], secret: ['sigv4.access_key', 'sigv4.secret_key'] },
    teams: { required: ['url'], secret: [] },
    telegram: { required: ['bottoken', 'chatid'], secret: ['bottoken'] },
    threema: { required: ['gateway_id', 'recipient_id', 'api_secret'], secret: ['api_secret'] },
    victorops: SECRET_URL,
    webex: { required: [], secret: ['bot_token'] },
    webhook: { required: ['url'], secret: ['password', 'authorization_credentials', 'hmacConfig.secret', ...TLS] },
    wecom: { required: ['url|secret'], secret: ['url', 'secret'] },
  }),
)
