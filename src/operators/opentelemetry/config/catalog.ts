/** The components of the collector's three public images, by the manifests of their release 0.158.0. */

export const SECTIONS = ['receivers', 'processors', 'exporters', 'connectors', 'extensions'] as const
export type Section = (typeof SECTIONS)[number]

/** The smallest first. */
export const DISTRIBUTIONS = ['core', 'k8s', 'contrib'] as const
export type Distribution = (typeof DISTRIBUTIONS)[number]

export interface CatalogEntry {
  /** In its current spelling. */
  type: string
  distributions: string[]
}

/** By the distributions that have them. After `=` is an older spelling that still works. */
const TYPES: Record<Section, Record<string, string>> = {
  receivers: {
    'core k8s contrib': 'host_metrics=hostmetrics jaeger otlp prometheus zipkin',
    'core contrib': 'kafka nop',
    'k8s contrib': `file_log=filelog fluent_forward=fluentforward http_check=httpcheck journald k8s_cluster
      k8s_events k8s_objects=k8sobjects kubelet_stats=kubeletstats otelarrow receiver_creator`,
    contrib: `active_directory_ds aerospike apache apache_spark=apachespark aws_cloudwatch=awscloudwatch
      aws_lambda=awslambda awscontainerinsightreceiver awsecscontainermetrics awsfirehose awss3
      awsxray azure_blob=azureblob azure_event_hub=azureeventhub azure_monitor=azuremonitor carbon
      chrony cisco_os=ciscoos cloud_foundry=cloudfoundry cloudflare collectd couchdb datadog
      docker_stats elasticsearch envoy_als=envoyals expvar faro file_stats=filestats
      flink_metrics=flinkmetrics github gitlab google_cloud_spanner=googlecloudspanner
      googlecloudmonitoring googlecloudpubsub haproxy icmpcheck=icmpcheckreceiver iis influxdb
      kafka_metrics=kafkametrics libhoney loki macos_unified_logging=macosunifiedlogging memcached
      mongodb mongodb_atlas=mongodbatlas mysql named_pipe=namedpipe netflow nginx nsxt ntp obi
      oracledb otlp_json_file=otlpjsonfile podman_stats postgresql pprof
      prometheus_remote_write=prometheusremotewrite prometheus_simple pulsar purefa purefb
      rabbitmq redis riak saphana skywalking snmp snowflake solace
      splunk_enterprise=splunkenterprise splunk_hec sqlquery sqlserver ssh_check=sshcheck statsd
      stef syslog systemd tcp_check=tcpcheck tcp_log=tcplog tls_check=tlscheck udp_log=udplog
      vcenter wavefront webhook_event=webhookevent windows_event_log=windowseventlog
      windows_service=windowsservice windowsperfcounters yang_grpc=yanggrpc zookeeper`,
  },
  processors: {
    'core k8s contrib': 'attributes batch filter memory_limiter probabilistic_sampler resource',
    'core contrib': 'span',
    'k8s contrib': `cumulative_to_delta=cumulativetodelta delta_to_cumulative=deltatocumulative
      delta_to_rate=deltatorate drain groupbyattrs groupbytrace interval
      k8s_attributes=k8sattributes log_dedup=logdedup metrics_transform=metricstransform
      metricsgeneration redaction remotetap resource_detection=resourcedetection tail_sampling
      transform`,
    contrib: `cardinality_guardian coralogix gen_ai_normalizer=genainormalizer geoip isolationforest
      metric_start_time=metricstarttime schema sumologic unroll`,
  },
  exporters: {
    'core k8s contrib': 'debug file nop otlp_grpc=otlp otlp_http=otlphttp',
    'core contrib': 'kafka prometheus prometheus_remote_write=prometheusremotewrite zipkin',
    'k8s contrib': 'load_balancing=loadbalancing otelarrow',
    contrib: `alibabacloud_logservice awscloudwatchlogs awsemf awskinesis awss3 awsxray
      azure_blob=azureblob azuredataexplorer azuremonitor bmc_helix=bmchelix cassandra clickhouse
      coralogix datadog dataset doris elasticsearch faro google_cloud_storage=googlecloudstorage
      googlecloud googlecloudpubsub googlemanagedprometheus honeycomb_marker=honeycombmarker
      influxdb logicmonitor logzio mezmo opensearch pulsar rabbitmq sentry signalfx splunk_hec
      stef sumologic syslog tencentcloud_logservice tinybird`,
  },
  connectors: {
    'core k8s contrib': 'forward',
    'k8s contrib': `count exceptions failover otlp_json=otlpjson round_robin=roundrobin routing
      service_graph=servicegraph span_metrics=spanmetrics`,
    contrib: 'datadog grafana_cloud=grafanacloud signal_to_metrics=signaltometrics sum',
  },
  extensions: {
    'core k8s contrib': 'health_check pprof zpages',
    'k8s contrib': `ack basicauth bearertokenauth cgroup_runtime=cgroupruntime file_storage headers_setter
      host_observer http_forwarder k8s_leader_elector k8s_observer oauth2client oidc opamp`,
    contrib: `asapclient aws_logs_encoding=awslogs_encoding awscloudwatchmetricstreams_encoding awsproxy
      azure_auth=azureauth azure_encoding datadog db_storage docker_observer ecs_observer
      google_cloud_logentry_encoding=googlecloudlogentry_encoding googleclientauth jaeger_encoding
      jaegerremotesampling json_log_encoding kafkatopics_observer otlp_encoding
      pebble_tail_storage redis_storage sigv4auth skywalking_encoding sumologic text_encoding
      zipkin_encoding`,
  },
}

const ENTRIES = new Map(
  SECTIONS.flatMap((section) =>
    Object.entries(TYPES[section]).flatMap(([distributions, types]) =>
      types.split(/\s+/).flatMap((spellings) => {
        const [type = '', ...older] = spellings.split('=')
        const entry: CatalogEntry = { type, distributions: distributions.split(' ') }
        return [type, ...older].map((spelling) => [`${section}/${spelling}`, entry] as const)
      }),
    ),
  ),
)

export function catalogEntry(section: Section, spelling: string): CatalogEntry | undefined {
  return ENTRIES.get(`${section}/${spelling}`)
}

export function spellingsIn(section: Section): string[] {
  return [...ENTRIES.keys()].filter((key) => key.startsWith(`${section}/`)).map((key) => key.slice(section.length + 1))
}
