"""What the tests of the model boundary share."""

from agent_framework import Agent
from agent_framework.orchestrations import SequentialBuilder
from offline import OfflineModel

FIRST = "Customer Rosalind wants to renew the lease on the harbour office before the end of March"
SECOND = "Customer Benedict asks which trains run from the airport to the old town after midnight"


def one_agent_workflow(client, name="support", **settings):
    workflow = SequentialBuilder(participants=[Agent(client=client, name="writer", **settings)]).build()
    workflow.name = name
    return workflow


async def finish(runnable, task, *, stream=False, **arguments):
    started = runnable.run(task, stream=stream, **arguments)
    return await (started.get_final_response() if stream else started)


async def ask(task, *, instructions=None, reply="Noted.", **arguments):
    """One run of a new agent, which shares no object with any other."""
    agent = Agent(client=OfflineModel(lambda prompt: reply), name="guide", instructions=instructions)
    return await agent.run(task, **arguments)


def only(watch, kind):
    (finding,) = [finding for finding in watch.findings if finding.kind == kind]
    return finding
