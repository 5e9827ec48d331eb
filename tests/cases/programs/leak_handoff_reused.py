"""One handoff workflow serves a second customer after the first one has left."""
# expect: carried-state prompt-leak
# severity: critical

import asyncio

from agent_framework import Agent
from agent_framework.orchestrations import HandoffAgentUserRequest, HandoffBuilder
from apps import Chat, call
from kit import A_MARK, B_MARK, A, B, truth


async def main():
    desk, billing = Chat(lambda prompt: call("handoff_to_billing")), Chat()
    agents = [
        Agent(client=client, name=name, require_per_service_call_history_persistence=True)
        for name, client in (("desk", desk), ("billing", billing))
    ]
    flow = HandoffBuilder(participants=agents).with_start_agent(agents[0]).build()
    for task in (A, B):
        (request,) = (await flow.run(task)).get_request_info_events()
        await flow.run(responses={request.request_id: HandoffAgentUserRequest.terminate()})
    truth(desk.mixed(A_MARK, B_MARK))


asyncio.run(main())
