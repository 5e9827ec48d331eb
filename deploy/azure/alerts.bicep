// holdover's alert rules for Azure Monitor. docs/azure.md explains them.

@description('The Application Insights resource that the program exports to, in this resource group.')
param appInsightsName string

@description('Resource ids of the action groups that are told of critical leaks.')
param criticalActionGroups array

@description('Resource ids of the action groups that are told of everything else.')
param warningActionGroups array = criticalActionGroups

param location string = resourceGroup().location

// The exporter sends each counter's rise since its last export, so a row above 0 is news.
var findings = '''
customMetrics
| where name == "agent_framework.holdover.findings" and valueSum > 0
| extend workflow = tostring(customDimensions["workflow"]), findingKind = tostring(customDimensions["kind"])
| where tostring(customDimensions["severity"]) == "SEVERITY"
'''

var blind = '''
customMetrics
| where name in ("agent_framework.holdover.unchecked", "agent_framework.holdover.missing_hooks") and valueSum > 0
| extend reason = coalesce(tostring(customDimensions["reason"]), "framework")
| where reason !in ("deferred", "changing")
'''

// Bad settings leave the contract unenforced until a restart, so that alert lasts as long as the process.
var failing = '''
customMetrics
| where name in ("agent_framework.holdover.internal_errors", "agent_framework.holdover.last_error") and valueSum > 0
| extend reason = tostring(customDimensions["reason"])
| where name endswith "internal_errors" or reason == "config"
'''

var rules = [
  {
    name: 'critical'
    description: 'holdover made a critical finding. See docs/findings/KIND.md.'
    query: replace(findings, 'SEVERITY', 'critical')
    splitBy: ['cloud_RoleName', 'workflow', 'findingKind']
  }
  {
    name: 'warning'
    description: 'holdover made a finding. See docs/findings/KIND.md.'
    query: replace(findings, 'SEVERITY', 'warning')
    splitBy: ['cloud_RoleName', 'workflow', 'findingKind']
  }
  {
    name: 'blind'
    description: 'holdover cannot see everything, so it may miss a leak. See docs/alerts.md#holdoverblind.'
    query: blind
    splitBy: ['cloud_RoleName', 'reason']
  }
  {
    name: 'failing'
    description: 'holdover is failing, so it may miss a leak. See docs/alerts.md#holdoverfailing.'
    query: failing
    splitBy: ['cloud_RoleName', 'reason']
  }
]

resource appInsights 'Microsoft.Insights/components@2020-02-02' existing = {
  name: appInsightsName
}

resource alerts 'Microsoft.Insights/scheduledQueryRules@2021-08-01' = [
  for rule in rules: {
    name: 'holdover-${rule.name}-${appInsightsName}'
    location: location
    kind: 'LogAlert'
    properties: {
      description: rule.description
      enabled: true
      severity: rule.name == 'critical' ? 0 : 2
      scopes: [appInsights.id]
      evaluationFrequency: 'PT5M'
      windowSize: 'PT15M'
      autoMitigate: true
      criteria: {
        allOf: [
          {
            query: rule.query
            timeAggregation: 'Count'
            operator: 'GreaterThan'
            threshold: 0
            dimensions: map(rule.splitBy, column => { name: column, operator: 'Include', values: ['*'] })
            failingPeriods: { numberOfEvaluationPeriods: 1, minFailingPeriodsToAlert: 1 }
          }
        ]
      }
      actions: { actionGroups: rule.name == 'critical' ? criticalActionGroups : warningActionGroups }
    }
  }
]
