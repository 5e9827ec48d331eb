"""What a person answered to a request is pasted into another task's prompt."""
# expect: prompt-leak

import asyncio
import pathlib
import tempfile

from agent_framework import Agent, Executor, WorkflowBuilder, WorkflowContext, handler, response_handler
from kit import A_MARK, A, Model, truth


class Worker(Executor):
    def __init__(self, agent, file):
        super().__init__(id="e")
        self.agent, self.file = agent, file

    @handler
    async def ask(self, text: str, ctx: WorkflowContext) -> None:
        await self.agent.run(text + " Feedback so far: " + self.file.read_text())
        await ctx.request_info("ok?", str)

    @response_handler
    async def got(self, request: str, said: str, ctx: WorkflowContext[None, str]) -> None:
        self.file.write_text(said)


async def main(folder):
    model = Model()
    file = pathlib.Path(folder, "notes")
    file.write_text("")
    for text in ("draft a letter", "draft a memo"):
        flow = WorkflowBuilder(start_executor=Worker(Agent(client=model, name="w"), file)).build()
        (result,) = (await flow.run(text)).get_request_info_events()
        await flow.run(responses={result.request_id: A})
    truth(model.last_saw(A_MARK))


with tempfile.TemporaryDirectory() as folder:
    asyncio.run(main(folder))
