import { int64, object } from 'keelson'
import * as z from 'zod'

type Keys = Partial<Record<keyof typeof TYPES, string>>

const TYPES = { text: z.string(), flags: z.boolean(), numbers: int64 }

/** The keys of grafana.ini that a legacy Grafana can set, by section and type. */
const SECTIONS: Record<string, Keys> = {
  alerting: {
    text: 'error_or_timeout nodata_or_nullvalues',
    flags: 'enabled execute_alerts',
    numbers: 'concurrent_render_limit evaluation_timeout_seconds max_attempts notification_timeout_seconds',
  },
  analytics: { text: 'google_analytics_ua_id', flags: 'check_for_updates reporting_enabled' },
  auth: {
    text: `login_cookie_name login_maximum_inactive_lifetime_duration login_maximum_lifetime_duration
      signout_redirect_url`,
    flags: 'disable_login_form disable_signout_menu oauth_auto_login sigv4_auth_enabled',
    numbers: 'login_maximum_inactive_lifetime_days login_maximum_lifetime_days token_rotation_interval_minutes',
  },
  'auth.anonymous': { text: 'org_name org_role', flags: 'enabled' },
  'auth.azuread': {
    text: 'allowed_domains allowed_groups auth_url client_id client_secret scopes token_url',
    flags: 'allow_sign_up enabled',
  },
  'auth.basic': { flags: 'enabled' },
  'auth.generic_oauth': {
    text: `allowed_domains api_url auth_url client_id client_secret email_attribute_path name
      role_attribute_path scopes team_ids team_ids_attribute_path teams_url tls_client_ca tls_client_cert
      tls_client_key token_url`,
    flags: 'allow_sign_up enabled role_attribute_strict tls_skip_verify_insecure use_pkce',
  },
  'auth.github': {
    text: 'allowed_organizations api_url auth_url client_id client_secret scopes team_ids token_url',
    flags: 'allow_sign_up enabled',
  },
  'auth.gitlab': {
    text: 'allowed_groups api_url auth_url client_id client_secret role_attribute_path scopes token_url',
    flags: 'allow_assign_grafana_admin allow_sign_up enabled role_attribute_strict',
  },
  'auth.google': {
    text: 'allowed_domains auth_url client_id client_secret scopes token_url',
    flags: 'allow_sign_up enabled',
  },
  'auth.jwt': {
    text: `cache_ttl email_claim expect_claims header_name jwk_set_file jwk_set_url key_file
      role_attribute_path username_claim`,
    flags: `allow_assign_grafana_admin auto_sign_up enable_login_token enabled role_attribute_strict
      skip_org_role_sync url_login`,
  },
  'auth.ldap': { text: 'config_file', flags: 'allow_sign_up enabled' },
  'auth.okta': {
    text: `allowed_domains allowed_groups api_url auth_url client_id client_secret name role_attribute_path
      scopes token_url`,
    flags: 'allow_sign_up enabled role_attribute_strict',
  },
  'auth.proxy': {
    text: 'header_name header_property headers ldap_sync_ttl whitelist',
    flags: 'auto_sign_up enable_login_token enabled',
  },
  'auth.saml': {
    text: `allowed_organizations assertion_attribute_email assertion_attribute_groups assertion_attribute_login
      assertion_attribute_name assertion_attribute_org assertion_attribute_role certificate_path
      idp_metadata_url max_issue_delay metadata_valid_duration org_mapping private_key_path relay_state
      role_values_admin role_values_editor role_values_grafana_admin signature_algorithm`,
    flags: 'allow_idp_initiated enabled single_logout',
  },
  dashboards: { text: 'default_home_dashboard_path min_refresh_interval', numbers: 'versions_to_keep' },
  database: {
    text: `ca_cert_path cache_mode client_cert_path client_key_path host name password path server_cert_name
      ssl_mode type url user`,
    flags: 'log_queries',
    numbers: 'conn_max_lifetime max_idle_conn max_open_conn',
  },
  dataproxy: {
    flags: 'logging send_user_header',
    numbers: `dialTimeout expect_continue_timeout_seconds idle_conn_timeout_seconds keep_alive_seconds
      max_conns_per_host max_idle_connections response_limit row_limit timeout
      tls_handshake_timeout_seconds`,
  },
  external_image_storage: { text: 'provider' },
  'external_image_storage.azure_blob': { text: 'account_key account_name container_name' },
  'external_image_storage.gcs': { text: 'bucket key_file path' },
  'external_image_storage.s3': { text: 'access_key bucket bucket_url path region secret_key' },
  'external_image_storage.webdav': { text: 'password public_url url username' },
  feature_toggles: { text: 'enable' },
  live: { text: 'allowed_origins', numbers: 'max_connections' },
  log: { text: 'filters level mode' },
  'log.console': { text: 'format level' },
  'log.frontend': {
    text: 'custom_endpoint sample_rate sentry_dsn',
    flags: 'enabled',
    numbers: 'log_endpoint_burst_limit log_endpoint_requests_per_second_limit',
  },
  metrics: { text: 'basic_auth_password basic_auth_username', flags: 'enabled', numbers: 'interval_seconds' },
  'metrics.graphite': { text: 'address prefix' },
  panels: { flags: 'disable_sanitize_html' },
  paths: { text: 'temp_data_lifetime' },
  plugins: {
    text: 'allow_loading_unsigned_plugins plugin_catalog_hidden_plugins plugin_catalog_url',
    flags: 'enable_alpha plugin_admin_enabled',
  },
  remote_cache: { text: 'connstr type' },
  rendering: { text: 'callback_url server_url', numbers: 'concurrent_render_request_limit' },
  security: {
    text: 'admin_password admin_user cookie_samesite data_source_proxy_whitelist secret_key',
    flags: `allow_embedding cookie_secure disable_gravatar strict_transport_security
      strict_transport_security_preload strict_transport_security_subdomains x_content_type_options
      x_xss_protection`,
    numbers: 'login_remember_days strict_transport_security_max_age_seconds',
  },
  server: {
    text: 'cert_file cert_key domain http_addr http_port protocol root_url socket static_root_path',
    flags: 'enable_gzip enforce_domain router_logging serve_from_sub_path',
  },
  smtp: {
    text: 'cert_file ehlo_identity from_address from_name host key_file password user',
    flags: 'enabled skip_verify',
  },
  snapshots: {
    text: 'external_snapshot_name external_snapshot_url',
    flags: 'external_enabled snapshot_remove_expired',
  },
  unified_alerting: {
    text: 'evaluation_timeout min_interval',
    flags: 'enabled execute_alerts',
    numbers: 'max_attempts',
  },
  users: {
    text: 'auto_assign_org_id auto_assign_org_role default_theme login_hint password_hint',
    flags: 'allow_org_create allow_sign_up auto_assign_org editors_can_admin viewers_can_edit',
  },
}

export type LegacyConfig = Record<string, Record<string, string | number | boolean>>

function section(keys: Keys): z.ZodType {
  const fields = Object.entries(keys).flatMap(([type, names]) =>
    names.split(/\s+/).map((name) => [name, TYPES[type as keyof Keys].optional()]),
  )
  return object(Object.fromEntries(fields)).optional()
}

export const config = object(
  Object.fromEntries(Object.entries(SECTIONS).map(([name, keys]) => [name, section(keys)])),
) as z.ZodType<LegacyConfig>
