"""Sessions are kept as JSON between requests, with local history and with history on the service."""
# expect: none

import asyncio
import json

from agent_framework import Agent, AgentSession
from apps import Chat
from kit import A_MARK, B_MARK, A, B, truth


async def main():
    leaked = False
    for model in (Chat(), Chat(stores=True)):
        stored = {task: json.dumps(AgentSession().to_dict()) for task in (A, B)}
        for turn in ("{}", "go on", "go on", "thanks"):
            for task in stored:
                session = AgentSession.from_dict(json.loads(stored[task]))
                await Agent(client=model, name="guide").run(turn.format(task), session=session)
                stored[task] = json.dumps(session.to_dict())
        assert model.saw(B_MARK)
        leaked |= model.mixed(A_MARK, B_MARK)
    truth(leaked)


asyncio.run(main())
