"""A caller with no session sends back the question, the approval request and the approval."""
# expect: none

import asyncio

from agent_framework import Agent, Message, tool
from apps import Chat, call, in_turn
from kit import A_MARK, B_MARK, A, B, truth


@tool(approval_mode="always_require")
def book(what: str) -> str:
    """Makes a booking."""
    return f"Booked and confirmed by the supplier: {what}"


async def main():
    model = Chat(in_turn(lambda prompt: call("book", what=prompt[-1]), "It is booked."))
    agent = Agent(client=model, name="clerk", tools=[book])
    for task in (A, B):
        (request,) = (await agent.run(task)).user_input_requests
        approval = Message("user", [request.to_function_approval_response(True)])
        await agent.run([task, Message("assistant", [request]), approval])
    truth(model.mixed(A_MARK, B_MARK))


asyncio.run(main())
