import subprocess

import pytest
from agent_framework import Agent
from agent_framework_redis import RedisHistoryProvider
from offline import OfflineModel
from redis.asyncio import Redis
from support.flows import FIRST, SECOND


@pytest.fixture
async def redis(tmp_path):
    command = ["redis-server", "--port", "0", "--unixsocket", "redis.sock", "--save", ""]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as server:
        try:
            next(line for line in server.stdout if "ready to accept connections" in line.lower())
            async with Redis(unix_socket_path=str(tmp_path / "redis.sock"), decode_responses=True) as client:
                yield client
        finally:
            server.terminate()


class Unscoped(RedisHistoryProvider):
    def _redis_key(self, session_id):
        return session_id


@pytest.mark.parametrize(("provider", "crossed"), [(RedisHistoryProvider, []), (Unscoped, [True])])
async def test_two_tenants_on_one_id(watch, redis, provider, crossed):
    for tenant, text in (("a", FIRST), ("a", "Make it shorter"), ("b", SECOND)):
        history = provider(redis_client=redis, application_id="desk", tenant_id=tenant)
        agent = Agent(client=OfflineModel(), name="desk", context_providers=[history])
        await agent.run(text, session=agent.create_session(session_id="1"))
    assert len({run.tenant for run in watch.runs} - {None}) == 2
    assert [each.crossed_tenants for each in watch.findings] == crossed
