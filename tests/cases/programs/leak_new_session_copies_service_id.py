"""Each tenant gets a new session, but it is pointed at the last response that anyone got."""
# expect: service-carryover
# severity: critical

import asyncio

from agent_framework import Agent, AgentSession
from apps import Chat
from kit import A_MARK, B_MARK, A, B, caller, truth


async def main():
    model, latest = Chat(stores=True), None
    agent = Agent(client=model, name="guide")
    for tenant, task in (("acme", A), ("globex", B)):
        session = AgentSession(service_session_id=latest)
        with caller(tenant):
            await agent.run(task, session=session, stream=True).get_final_response()
        latest = session.service_session_id
    truth(model.mixed(A_MARK, B_MARK))


asyncio.run(main())
