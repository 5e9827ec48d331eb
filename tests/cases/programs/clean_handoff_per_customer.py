"""Each customer gets a new handoff workflow over shared agents, and answers its questions."""
# expect: none

import asyncio

from agent_framework import Agent
from agent_framework.orchestrations import HandoffAgentUserRequest, HandoffBuilder
from apps import Chat, call
from kit import A_MARK, B_MARK, A, B, truth


async def main():
    desk = Chat(lambda prompt: call("handoff_to_billing"))
    billing = Chat(lambda prompt: "Thank you for waiting. Is there anything else that I can do for you today?")
    agents = [
        Agent(client=client, name=name, require_per_service_call_history_persistence=True)
        for name, client in (("desk", desk), ("billing", billing))
    ]
    for task in (A, B):
        flow = HandoffBuilder(participants=agents).with_start_agent(agents[0]).build()
        result = await flow.run(task)
        for answer in ("yes please", "yes please", "that is all that I wanted to ask you about"):
            (request,) = result.get_request_info_events()
            result = await flow.run(responses={request.request_id: HandoffAgentUserRequest.create_response(answer)})
    truth(billing.mixed(A_MARK, B_MARK) or billing.doubled(B))


asyncio.run(main())
