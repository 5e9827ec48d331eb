# promtool test rules deploy/prometheus/alerts.test.yml
# Time starts at 0 and a sample is one minute, so a finding at minute 30 has the timestamp 1800.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: the first leak of a long-lived process fires at once, and resolves
    interval: 1m
    input_series:
      - series: 'agent_framework_holdover_findings_total{job="app", instance="a", workflow="support", kind="carried-state", severity="critical"}'
        values: 0x29 1x30
      - series: 'agent_framework_holdover_last_finding_seconds{job="app", instance="a", workflow="support", kind="carried-state", severity="critical"}'
        values: _x30 1800x30
    promql_expr_test:
      - {eval_time: 29m, expr: ALERTS, exp_samples: []}
      - {eval_time: 30m, expr: ALERTS, exp_samples: &firing [{value: 1, labels:
          'ALERTS{alertname="HoldoverCarriedState", alertstate="firing", job="app", workflow="support", kind="carried-state", severity="critical"}'}]}
      - {eval_time: 44m, expr: ALERTS, exp_samples: *firing}
      - {eval_time: 46m, expr: ALERTS, exp_samples: []}

  - name: a leak before the first sample
    interval: 1m
    input_series:
      - series: 'agent_framework_holdover_findings_total{job="app", instance="a", workflow="support", kind="carried-state", severity="critical"}'
        values: _x30 1x30
      - series: 'agent_framework_holdover_last_finding_seconds{job="app", instance="a", workflow="support", kind="carried-state", severity="critical"}'
        values: _x30 1790x30
    promql_expr_test:
      - {eval_time: 30m, expr: ALERTS, exp_samples: *firing}
      - {eval_time: 46m, expr: ALERTS, exp_samples: []}

  - name: a process that pushes once and exits
    interval: 1m
    input_series:
      - series: 'agent_framework_holdover_findings_total{job="app", instance="a", workflow="support", kind="carried-state", severity="critical"}'
        values: _x30 1
      - series: 'agent_framework_holdover_last_finding_seconds{job="app", instance="a", workflow="support", kind="carried-state", severity="critical"}'
        values: _x30 1800
    promql_expr_test:
      - {eval_time: 30m, expr: ALERTS, exp_samples: *firing}
      - {eval_time: 44m, expr: ALERTS, exp_samples: *firing}
      - {eval_time: 46m, expr: ALERTS, exp_samples: []}

  - name: a restart that leaks again leaves the counter at 1
    interval: 1m
    input_series:
      - series: 'agent_framework_holdover_findings_total{job="app", instance="a", workflow="support", kind="carried-state", severity="critical"}'
        values: 1x60
      - series: 'agent_framework_holdover_last_finding_seconds{job="app", instance="a", workflow="support", kind="carried-state", severity="critical"}'
        values: 0x29 1800x30
    promql_expr_test:
      - {eval_time: 29m, expr: ALERTS, exp_samples: []}
      - {eval_time: 30m, expr: ALERTS, exp_samples: *firing}
      - {eval_time: 46m, expr: ALERTS, exp_samples: []}

  - name: a clean restart does not hide the leak before it
    interval: 1m
    input_series:
      - series: 'agent_framework_holdover_findings_total{job="app", instance="a", workflow="support", kind="carried-state", severity="critical"}'
        values: _x30 1 0x30
      - series: 'agent_framework_holdover_last_finding_seconds{job="app", instance="a", workflow="support", kind="carried-state", severity="critical"}'
        values: _x30 1800 stale
    promql_expr_test:
      - {eval_time: 35m, expr: ALERTS, exp_samples: *firing}
      - {eval_time: 46m, expr: ALERTS, exp_samples: []}

  - name: an old leak is not news after a gap in the samples
    interval: 1m
    input_series:
      - series: 'agent_framework_holdover_findings_total{job="app", instance="a", workflow="support", kind="carried-state", severity="critical"}'
        values: 1x9 _x20 1x30
      - series: 'agent_framework_holdover_last_finding_seconds{job="app", instance="a", workflow="support", kind="carried-state", severity="critical"}'
        values: 0x9 _x20 0x30
    promql_expr_test:
      - {eval_time: 31m, expr: ALERTS, exp_samples: []}

  - name: a process whose clock is 20 minutes behind
    interval: 1m
    input_series:
      - series: 'agent_framework_holdover_findings_total{job="app", instance="a", workflow="support", kind="carried-state", severity="critical"}'
        values: 0x29 1x30
      - series: 'agent_framework_holdover_last_finding_seconds{job="app", instance="a", workflow="support", kind="carried-state", severity="critical"}'
        values: _x30 600x30
    promql_expr_test:
      - {eval_time: 30m, expr: ALERTS, exp_samples: *firing}
      - {eval_time: 46m, expr: ALERTS, exp_samples: []}

  - name: two workers make one alert
    interval: 1m
    input_series:
      - series: 'agent_framework_holdover_last_finding_seconds{job="app", instance="a", workflow="support", kind="carried-state", severity="critical"}'
        values: _x30 1800x5
      - series: 'agent_framework_holdover_last_finding_seconds{job="app", instance="b", workflow="support", kind="carried-state", severity="critical"}'
        values: _x30 1790x5
    promql_expr_test:
      - {eval_time: 31m, expr: ALERTS, exp_samples: *firing}

  - name: a clean process never fires
    interval: 1m
    input_series:
      - series: 'agent_framework_holdover_findings_total{job="app", instance="a", workflow="support", kind="carried-state", severity="critical"}'
        values: 0x60
      - series: 'agent_framework_holdover_missing_hooks{job="app", instance="a"}'
        values: 0x60
    promql_expr_test:
      - {eval_time: 1m, expr: ALERTS, exp_samples: []}
      - {eval_time: 30m, expr: ALERTS, exp_samples: []}

  - name: a note never fires, by its time or by its count
    interval: 1m
    input_series:
      - series: 'agent_framework_holdover_findings_total{job="app", instance="a", workflow="support", kind="carried-state", severity="note", evidence="changed"}'
        values: 0x29 1x30
      - series: 'agent_framework_holdover_last_finding_seconds{job="app", instance="a", workflow="support", kind="carried-state", severity="note", evidence="changed"}'
        values: _x30 1800x30
      - series: 'agent_framework_holdover_last_finding_seconds{job="app", instance="a", workflow="support", kind="prompt-leak", severity="note", evidence="flowed"}'
        values: _x30 1800x30
    promql_expr_test:
      - {eval_time: 31m, expr: ALERTS, exp_samples: []}

  - name: blindness resolves
    interval: 1m
    input_series:
      - series: 'agent_framework_holdover_last_blind_seconds{job="app", instance="a", workflow="support", reason="store"}'
        values: _x30 1800x30
      - series: 'agent_framework_holdover_missing_hooks{job="app", instance="b"}'
        values: 1x5
    promql_expr_test:
      - {eval_time: 5m, expr: ALERTS, exp_samples: [{value: 1, labels:
          'ALERTS{alertname="HoldoverBlind", alertstate="firing", job="app", severity="warning"}'}]}
      - {eval_time: 29m, expr: ALERTS, exp_samples: []}
      - {eval_time: 30m, expr: ALERTS, exp_samples: [{value: 1, labels:
          'ALERTS{alertname="HoldoverBlind", alertstate="firing", job="app", workflow="support", reason="store", severity="warning"}'}]}
      - {eval_time: 46m, expr: ALERTS, exp_samples: []}

  - name: the first internal error fires, and resolves
    interval: 1m
    input_series:
      - series: 'agent_framework_holdover_internal_errors_total{job="app", instance="a", reason="internal"}'
        values: _x30 1x30
      - series: 'agent_framework_holdover_last_error_seconds{job="app", instance="a", reason="internal"}'
        values: _x30 1800x30
    promql_expr_test:
      - {eval_time: 29m, expr: ALERTS, exp_samples: []}
      - {eval_time: 30m, expr: ALERTS, exp_samples: [{value: 1, labels:
          'ALERTS{alertname="HoldoverFailing", alertstate="firing", job="app", reason="internal", severity="warning"}'}]}
      - {eval_time: 46m, expr: ALERTS, exp_samples: []}

  - name: errors of a process whose clock is behind
    interval: 1m
    input_series:
      - series: 'agent_framework_holdover_internal_errors_total{job="app", instance="a", reason="journal"}'
        values: 1x29 2x30
      - series: 'agent_framework_holdover_last_error_seconds{job="app", instance="a", reason="journal"}'
        values: 0x29 600x30
    promql_expr_test:
      - {eval_time: 29m, expr: ALERTS, exp_samples: []}
      - {eval_time: 30m, expr: ALERTS, exp_samples: [{value: 1, labels:
          'ALERTS{alertname="HoldoverFailing", alertstate="firing", job="app", reason="journal", severity="warning"}'}]}

  - name: bad settings fire until the process is gone
    interval: 1m
    input_series:
      - series: 'agent_framework_holdover_internal_errors_total{job="app", instance="a", reason="config"}'
        values: 1x40
      - series: 'agent_framework_holdover_last_error_seconds{job="app", instance="a", reason="config"}'
        values: 0x40
    promql_expr_test:
      - {eval_time: 40m, expr: ALERTS, exp_samples: [{value: 1, labels:
          'ALERTS{alertname="HoldoverFailing", alertstate="firing", job="app", reason="config", severity="warning"}'}]}
      - {eval_time: 46m, expr: ALERTS, exp_samples: []}

  - name: each kind has its own alert, text and links, whatever the names hold
    interval: 1m
    input_series:
      - series: 'agent_framework_holdover_last_finding_seconds{job="shop/app", workflow="Q&A #1", kind="carried-state", severity="warning"}'
        values: 0x1
      - series: 'agent_framework_holdover_last_finding_seconds{job="shop/app", workflow="Q&A #1", kind="token-growth", severity="warning"}'
        values: 0x1
      - series: 'agent_framework_holdover_last_finding_seconds{job="shop/app", workflow="Q&A #1", kind="failed-reset", severity="warning"}'
        values: 0x1
      - series: 'agent_framework_holdover_last_finding_seconds{job="shop/app", workflow="Q&A #1", kind="prompt-leak", severity="warning"}'
        values: 0x1
      - series: 'agent_framework_holdover_last_finding_seconds{job="shop/app", workflow="Q&A #1", kind="duplicate-history", severity="warning"}'
        values: 0x1
      - series: 'agent_framework_holdover_last_finding_seconds{job="shop/app", workflow="Q&A #1", kind="service-carryover", severity="warning"}'
        values: 0x1
      - series: 'agent_framework_holdover_last_finding_seconds{job="shop/app", workflow="Q&A #1", kind="contract-breach", severity="warning"}'
        values: 0x1
      - series: 'agent_framework_holdover_last_finding_seconds{job="shop/app", workflow="Q&A #1", kind="output-leak", severity="critical", evidence="flowed"}'
        values: 0x1
      - series: 'agent_framework_holdover_last_finding_seconds{job="shop/app", workflow="Q&A #1", kind="credential-leak", severity="critical", evidence="flowed"}'
        values: 0x1
      - series: 'agent_framework_holdover_last_blind_seconds{job="shop/app", workflow="Q&A #1", reason="too-large"}'
        values: 0x1
      - series: 'agent_framework_holdover_missing_hooks{job="shop/app"}'
        values: 1x1
      - series: 'agent_framework_holdover_last_error_seconds{job="shop/app", reason="journal"}'
        values: 0x1
    alert_rule_test:
      - alertname: HoldoverCarriedState
        eval_time: 1m
        exp_alerts:
          - exp_labels: {job: shop/app, workflow: 'Q&A #1', kind: carried-state, severity: warning}
            exp_annotations:
              summary: A run started with state from another task.
              description: >-
                A run of Q&A #1 in shop/app started with a non-empty fingerprint: it could reach state that another task wrote.
              runbook_url: http://localhost:9090/user/docs/findings/carried-state.md
              dashboard_url: http://localhost:3000/d/holdover-leaks?var-job=shop%2Fapp&var-workflow=Q%26A+%231
              traces_url: &traces http://localhost:3000/d/holdover-leaks?var-workflow=Q%26A+%231&from=now-6h&to=now&viewPanel=100
      - alertname: HoldoverTokenGrowth
        eval_time: 1m
        exp_alerts:
          - exp_labels: {job: shop/app, workflow: 'Q&A #1', kind: token-growth, severity: warning}
            exp_annotations:
              summary: Token use grows across replans.
              description: >-
                In a run of Q&A #1 in shop/app, an agent's first model call cost more input tokens after each replan.
              runbook_url: http://localhost:9090/user/docs/findings/token-growth.md
              dashboard_url: http://localhost:3000/d/holdover-replans?var-job=shop%2Fapp&var-workflow=Q%26A+%231
              traces_url: *traces
      - alertname: HoldoverFailedReset
        eval_time: 1m
        exp_alerts:
          - exp_labels: {job: shop/app, workflow: 'Q&A #1', kind: failed-reset, severity: warning}
            exp_annotations:
              summary: A reset left state behind.
              description: >-
                After a reset in Q&A #1 in shop/app, a participant still held, or was sent, what it had before.
              runbook_url: http://localhost:9090/user/docs/findings/failed-reset.md
              dashboard_url: http://localhost:3000/d/holdover-replans?var-job=shop%2Fapp&var-workflow=Q%26A+%231
              traces_url: *traces
      - alertname: HoldoverPromptLeak
        eval_time: 1m
        exp_alerts:
          - exp_labels: {job: shop/app, workflow: 'Q&A #1', kind: prompt-leak, severity: warning}
            exp_annotations:
              summary: Text from another task reached a model.
              description: >-
                A run of Q&A #1 in shop/app sent a model text that another task brought in.
              runbook_url: http://localhost:9090/user/docs/findings/prompt-leak.md
              dashboard_url: http://localhost:3000/d/holdover-leaks?var-job=shop%2Fapp&var-workflow=Q%26A+%231
              traces_url: *traces
      - alertname: HoldoverOutputLeak
        eval_time: 1m
        exp_alerts:
          - exp_labels: {job: shop/app, workflow: 'Q&A #1', kind: output-leak, severity: critical, evidence: flowed}
            exp_annotations:
              summary: A run's output held another task's data.
              description: >-
                What a run of Q&A #1 in shop/app had for its caller held data of another task.
              runbook_url: http://localhost:9090/user/docs/findings/output-leak.md
              dashboard_url: http://localhost:3000/d/holdover-leaks?var-job=shop%2Fapp&var-workflow=Q%26A+%231
              traces_url: *traces
      - alertname: HoldoverCredentialLeak
        eval_time: 1m
        exp_alerts:
          - exp_labels: {job: shop/app, workflow: 'Q&A #1', kind: credential-leak, severity: critical, evidence: flowed}
            exp_annotations:
              summary: A call carried another task's credential.
              description: >-
                A call of Q&A #1 in shop/app had a key, token or header that another task brought in.
              runbook_url: http://localhost:9090/user/docs/findings/credential-leak.md
              dashboard_url: http://localhost:3000/d/holdover-leaks?var-job=shop%2Fapp&var-workflow=Q%26A+%231
              traces_url: *traces
      - alertname: HoldoverDuplicateHistory
        eval_time: 1m
        exp_alerts:
          - exp_labels: {job: shop/app, workflow: 'Q&A #1', kind: duplicate-history, severity: warning}
            exp_annotations:
              summary: A model was sent the same history twice.
              description: >-
                A model call of Q&A #1 in shop/app held a message more often than it was said.
              runbook_url: http://localhost:9090/user/docs/findings/duplicate-history.md
              dashboard_url: http://localhost:3000/d/holdover-replans?var-job=shop%2Fapp&var-workflow=Q%26A+%231
              traces_url: *traces
      - alertname: HoldoverServiceCarryover
        eval_time: 1m
        exp_alerts:
          - exp_labels: {job: shop/app, workflow: 'Q&A #1', kind: service-carryover, severity: warning}
            exp_annotations:
              summary: A task continued another task's conversation.
              description: >-
                A model call of Q&A #1 in shop/app continued a service-side conversation or response that belongs to another task.
              runbook_url: http://localhost:9090/user/docs/findings/service-carryover.md
              dashboard_url: http://localhost:3000/d/holdover-leaks?var-job=shop%2Fapp&var-workflow=Q%26A+%231
              traces_url: *traces
      - alertname: HoldoverContractBreach
        eval_time: 1m
        exp_alerts:
          - exp_labels: {job: shop/app, workflow: 'Q&A #1', kind: contract-breach, severity: warning}
            exp_annotations:
              summary: A workflow broke its reset contract.
              description: >-
                What Q&A #1 in shop/app did contradicts its reset contract.
              runbook_url: http://localhost:9090/user/docs/findings/contract-breach.md
              dashboard_url: http://localhost:3000/d/holdover-leaks?var-job=shop%2Fapp&var-workflow=Q%26A+%231
              traces_url: *traces
      - alertname: HoldoverBlind
        eval_time: 1m
        exp_alerts:
          - exp_labels: {job: shop/app, workflow: 'Q&A #1', reason: too-large, severity: warning}
            exp_annotations:
              summary: holdover cannot see everything, so it may miss a leak.
              description: >-
                Part of a run of Q&A #1 in shop/app was not checked (reason: too-large).
              runbook_url: http://localhost:9090/user/docs/alerts.md#holdoverblind
              dashboard_url: http://localhost:3000/d/holdover-health?var-job=shop%2Fapp
          - exp_labels: {job: shop/app, severity: warning}
            exp_annotations:
              summary: holdover cannot see everything, so it may miss a leak.
              description: >-
                The framework release in shop/app lacks a hook that holdover needs.
              runbook_url: http://localhost:9090/user/docs/alerts.md#holdoverblind
              dashboard_url: http://localhost:3000/d/holdover-health?var-job=shop%2Fapp
      - alertname: HoldoverFailing
        eval_time: 1m
        exp_alerts:
          - exp_labels: {job: shop/app, reason: journal, severity: warning}
            exp_annotations:
              summary: holdover is failing, so it may miss a leak.
              description: >-
                holdover failed in shop/app (reason: journal). The program is not affected.
                Its log has the details, under the logger "holdover".
              runbook_url: http://localhost:9090/user/docs/alerts.md#holdoverfailing
              dashboard_url: http://localhost:3000/d/holdover-health?var-job=shop%2Fapp
