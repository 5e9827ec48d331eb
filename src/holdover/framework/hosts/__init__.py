"""The servers and workers that run agents for callers. A module is imported only when the program imports its host."""

# The host's module that must have been imported, and the module here that has its hooks.
MODULES = {
    "agent_framework_ag_ui": "ag_ui",
    "agent_framework_a2a._a2a_executor": "a2a",
    "agent_framework_devui._executor": "devui",
    "agent_framework_durabletask": "durable",
    "azure.ai.agentserver.responses.hosting._routing": "responses",
    "azure.ai.agentserver.invocations": "invocations",
    "uvicorn.server": "uvicorn",
}
