# holdover's alert rules. docs/alerts.md explains them; alerts.test.yml tests them.
groups:
  - name: holdover
    rules:
      # Where the links in a notification lead. The defaults suit docker-compose.yml. Elsewhere, set `grafana` to
      # your Grafana, and `repository` to any address under which this project's docs/ folder can be read.
      - record: holdover:links
        expr: vector(1)
        labels:
          grafana: http://localhost:3000
          repository: http://localhost:9090/user

      # One series for each kind of finding made in the last 15 minutes. increase() alone misses a process's
      # first leak, since it needs two samples. The timestamp alone misses a process whose clock is behind.
      # Notes are left out here, so no alert sees them.
      - record: job_workflow_kind_severity:holdover_findings:recent
        expr: |
          group by (job, workflow, kind, severity, evidence) (
              time() - max_over_time(agent_framework_holdover_last_finding_seconds{severity!="note"}[15m]) < 15 * 60
            or
              increase(agent_framework_holdover_findings_total{severity!="note"}[15m]) > 0
          )

      - alert: HoldoverCarriedState
        expr: job_workflow_kind_severity:holdover_findings:recent{kind="carried-state"}
        annotations:
          summary: A run started with state from another task.
          description: >-
            A run of {{ $labels.workflow }} in {{ $labels.job }} started with a non-empty fingerprint:
            it could reach state that another task wrote.
          runbook_url: &runbook >-
            {{ query "holdover:links" | first | label "repository" }}/docs/findings/{{ $labels.kind }}.md
          dashboard_url: &leaks >-
            {{ query "holdover:links" | first | label "grafana" }}/d/holdover-leaks?var-job={{
            urlquery $labels.job }}&var-workflow={{ urlquery $labels.workflow }}
          traces_url: &traces >-
            {{ query "holdover:links" | first | label "grafana" }}/d/holdover-leaks?var-workflow={{
            urlquery $labels.workflow }}&from=now-6h&to=now&viewPanel=100

      - alert: HoldoverTokenGrowth
        expr: job_workflow_kind_severity:holdover_findings:recent{kind="token-growth"}
        annotations:
          summary: Token use grows across replans.
          description: >-
            In a run of {{ $labels.workflow }} in {{ $labels.job }}, an agent's first model call
            cost more input tokens after each replan.
          runbook_url: *runbook
          dashboard_url: &replans >-
            {{ query "holdover:links" | first | label "grafana" }}/d/holdover-replans?var-job={{
            urlquery $labels.job }}&var-workflow={{ urlquery $labels.workflow }}
          traces_url: *traces

      - alert: HoldoverFailedReset
        expr: job_workflow_kind_severity:holdover_findings:recent{kind="failed-reset"}
        annotations:
          summary: A reset left state behind.
          description: >-
            After a reset in {{ $labels.workflow }} in {{ $labels.job }}, a participant still held,
            or was sent, what it had before.
          runbook_url: *runbook
          dashboard_url: *replans
          traces_url: *traces

      - alert: HoldoverPromptLeak
        expr: job_workflow_kind_severity:holdover_findings:recent{kind="prompt-leak"}
        annotations:
          summary: Text from another task reached a model.
          description: >-
            A run of {{ $labels.workflow }} in {{ $labels.job }} sent a model text that another task brought in.
          runbook_url: *runbook
          dashboard_url: *leaks
          traces_url: *traces

      - alert: HoldoverOutputLeak
        expr: job_workflow_kind_severity:holdover_findings:recent{kind="output-leak"}
        annotations:
          summary: A run's output held another task's data.
          description: >-
            What a run of {{ $labels.workflow }} in {{ $labels.job }} had for its caller held data of another task.
          runbook_url: *runbook
          dashboard_url: *leaks
          traces_url: *traces

      - alert: HoldoverCredentialLeak
        expr: job_workflow_kind_severity:holdover_findings:recent{kind="credential-leak"}
        annotations:
          summary: A call carried another task's credential.
          description: >-
            A call of {{ $labels.workflow }} in {{ $labels.job }} had a key, token or header that another task brought in.
          runbook_url: *runbook
          dashboard_url: *leaks
          traces_url: *traces

      - alert: HoldoverDuplicateHistory
        expr: job_workflow_kind_severity:holdover_findings:recent{kind="duplicate-history"}
        annotations:
          summary: A model was sent the same history twice.
          description: >-
            A model call of {{ $labels.workflow }} in {{ $labels.job }} held a message more often than it was said.
          runbook_url: *runbook
          dashboard_url: *replans
          traces_url: *traces

      - alert: HoldoverServiceCarryover
        expr: job_workflow_kind_severity:holdover_findings:recent{kind="service-carryover"}
        annotations:
          summary: A task continued another task's conversation.
          description: >-
            A model call of {{ $labels.workflow }} in {{ $labels.job }} continued a service-side conversation
            or response that belongs to another task.
          runbook_url: *runbook
          dashboard_url: *leaks
          traces_url: *traces

      - alert: HoldoverContractBreach
        expr: job_workflow_kind_severity:holdover_findings:recent{kind="contract-breach"}
        annotations:
          summary: A workflow broke its reset contract.
          description: >-
            What {{ $labels.workflow }} in {{ $labels.job }} did contradicts its reset contract.
          runbook_url: *runbook
          dashboard_url: *leaks
          traces_url: *traces

      # A missing hook blinds the whole process, so that alert has no workflow.
      - alert: HoldoverBlind
        expr: |
          group by (job, workflow, reason) (
              time() - max_over_time(agent_framework_holdover_last_blind_seconds[15m]) < 15 * 60
            or
              max_over_time(agent_framework_holdover_missing_hooks[15m]) > 0
          )
        labels:
          severity: warning
        annotations:
          summary: holdover cannot see everything, so it may miss a leak.
          description: >-
            {{ if $labels.workflow }}Part of a run of {{ $labels.workflow }} in {{ $labels.job }} was not checked
            (reason: {{ $labels.reason }}).{{ else }}The framework release in {{ $labels.job }} lacks a hook that holdover needs.{{ end }}
          runbook_url: >-
            {{ query "holdover:links" | first | label "repository" }}/docs/alerts.md#holdoverblind
          dashboard_url: &health >-
            {{ query "holdover:links" | first | label "grafana" }}/d/holdover-health?var-job={{ urlquery $labels.job }}

      # Bad settings leave the contract unenforced until a restart, so that alert lasts as long as the process.
      - alert: HoldoverFailing
        expr: |
          group by (job, reason) (
              time() - max_over_time(agent_framework_holdover_last_error_seconds[15m]) < 15 * 60
            or
              increase(agent_framework_holdover_internal_errors_total[15m]) > 0
            or
              agent_framework_holdover_internal_errors_total{reason="config"} > 0
          )
        labels:
          severity: warning
        annotations:
          summary: holdover is failing, so it may miss a leak.
          description: >-
            holdover failed in {{ $labels.job }} (reason: {{ $labels.reason }}). The program is not affected.
            Its log has the details, under the logger "holdover".
          runbook_url: >-
            {{ query "holdover:links" | first | label "repository" }}/docs/alerts.md#holdoverfailing
          dashboard_url: *health
