"""An agent in a sequential workflow pauses for approval of a tool call."""
# expect: none

import asyncio

from agent_framework import Agent, tool
from agent_framework.orchestrations import SequentialBuilder
from apps import Chat, call, in_turn
from kit import A_MARK, B_MARK, A, B, truth


@tool(approval_mode="always_require")
def pay(what: str) -> str:
    """Pays a bill."""
    return "The payment has been sent and will arrive within two working days."


async def main():
    model, checker = (
        Chat(in_turn(lambda prompt: call("pay", what=prompt[-1]), "The bill with number 8812345 is paid.")),
        Chat(),
    )
    agents = [Agent(client=model, name="clerk", tools=[pay]), Agent(client=checker, name="checker")]
    for task in (A, B):
        flow = SequentialBuilder(participants=agents).build()
        (request,) = (await flow.run(task)).get_request_info_events()
        await flow.run(responses={request.request_id: request.data.to_function_approval_response(True)})
    truth(checker.mixed(A_MARK, B_MARK) or checker.doubled(B) or model.doubled(B))


asyncio.run(main())
