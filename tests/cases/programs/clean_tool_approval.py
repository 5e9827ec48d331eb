"""Each user approves a tool call in a second run on their own session."""
# expect: none

import asyncio

from agent_framework import Agent, Message, tool
from apps import Chat, call, in_turn
from kit import A_MARK, B_MARK, A, B, truth


@tool(approval_mode="always_require")
def send_letter(text: str) -> str:
    """Posts a letter."""
    return "The letter has been handed to the post room and will go out with the next collection."


async def main():
    model = Chat(in_turn(lambda prompt: call("send_letter", text=prompt[-1]), "It is on its way."))
    agent = Agent(client=model, name="clerk", tools=[send_letter])
    for task in (A, B):
        session = agent.create_session()
        (request,) = (await agent.run(task, session=session)).user_input_requests
        await agent.run(Message("user", [request.to_function_approval_response(True)]), session=session)
    truth(model.mixed(A_MARK, B_MARK) or model.doubled(B))


asyncio.run(main())
