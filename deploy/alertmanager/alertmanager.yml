# Needs Alertmanager 0.25 or later.
templates: [demur.tmpl]

route:
  # To be notified, put pagerduty, slack or webhook here, and supply its secret file.
  receiver: record-only
  # Incidents that began together share an onset, and so a notification, which escalates if they turn costly.
  group_by: [stream, concern, onset]
  group_wait: 30s
  group_interval: 5m
  repeat_interval: 12h
  routes:
    - matchers: [severity="info"]
      receiver: record-only

receivers:
  - name: record-only

  - name: pagerduty
    pagerduty_configs:
      - routing_key_file: /run/secrets/pagerduty_routing_key
        description: '{{ template "demur.title" . }}'
        severity: '{{ template "demur.severity" . }}'
        details:
          firing: '{{ template "demur.text" . }}'
        links:
          - href: '{{ template "demur.runbook" . }}'
            text: Runbook

  - name: slack
    slack_configs:
      - api_url_file: /run/secrets/slack_webhook_url
        send_resolved: true
        title: '{{ .Status }}: {{ template "demur.slack.title" . }}'
        title_link: '{{ template "demur.runbook" . }}'
        fallback: '{{ .Status }}: {{ template "demur.slack.title" . }}'
        text: '{{ template "demur.slack.text" . }}'
        # Names such as _amount_ stay as they are.
        mrkdwn_in: [pretext]

  - name: webhook
    webhook_configs:
      - url: https://hooks.example.com/demur
        http_config:
          authorization:
            credentials_file: /run/secrets/webhook_token
