"""Two agents hand a customer to each other, and customer and agents keep saying the same things."""
# expect: none

import asyncio

from agent_framework import Agent
from agent_framework.orchestrations import HandoffAgentUserRequest, HandoffBuilder
from apps import Chat, call, in_turn
from kit import A, truth


async def main():
    def agent(name, other):
        model = Chat(
            in_turn("Could you tell me a little more about that, please?", lambda prompt: call(f"handoff_to_{other}"))
        )
        return Agent(client=model, name=name, require_per_service_call_history_persistence=True)

    agents = [agent("desk", "billing"), agent("billing", "desk")]
    flow = HandoffBuilder(participants=agents).with_start_agent(agents[0]).build()
    result = await flow.run(A)
    for answer in (A, *["I have already told you all that I know"] * 4):
        (request,) = result.get_request_info_events()
        result = await flow.run(responses={request.request_id: HandoffAgentUserRequest.create_response(answer)})
    truth(any(prompt.count(A) > 2 for each in agents for prompt in each.client.prompts))


asyncio.run(main())
