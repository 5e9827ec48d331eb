"""The connection. Each exchange is one script for each shard, which writes and then reads."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from struct import Struct as Layout
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from holdover import privacy
from holdover.contract.model import Settings
from holdover.errors import ConfigError
from holdover.owners import new_id

# The first byte of a value says how it is written. All but the first two end in the names of entries.
ENTRY, PUBLIC, LIST = b"E", b"P", b"L"
FIRST, LATEST, CLAIMED = b"0", b"1", b"2"  # pointers: FIRST replaces none, and the others none of a higher rank
KEY_BYTES, NAME_BYTES = 8, 16
FOLLOWED = 16  # names at the end of a list

_LISTED = 256
_SHARDS = 16  # on a cluster
_MOST_AT_ONCE = 1_000  # keys in one script, during which the server does nothing else
_TIMEOUT = 1.0
_OTHER_KEY_SECONDS = 600
_SHORTEST_KEY = 16
_HEAD = Layout(">BI")

_SCRIPT = f"""
local about, expiry, writes, reads = KEYS[1], ARGV[1], ARGV[4], ARGV[5]
local base, now = string.sub(about, 1, -6), redis.call('TIME')
-- A script that has written once is let past maxmemory, so the first write decides for all.
local writable = type(redis.pcall('HSET', about, ARGV[2], now[1])) == 'number'
local at = 1
if writable then
  redis.call('HSETNX', about, 'epoch', ARGV[3])
  redis.call('EXPIRE', about, expiry)
  while at <= #writes do
    local width, size = struct.unpack('>BI4', writes, at)
    local value, count = string.sub(writes, at + 5, at + 4 + size), struct.unpack('>I2', writes, at + 5 + size)
    local form = string.sub(value, 1, 1)
    at = at + 7 + size
    for _ = 1, count do
      local key = base .. string.sub(writes, at, at + width - 1)
      at = at + width
      if form == 'L' then
        local names = string.sub(redis.call('GET', key) or '', 2) .. string.sub(value, 2)
        redis.call('SET', key, 'L' .. string.sub(names, -{_LISTED * NAME_BYTES}), 'EX', expiry)
      elseif form == '0' then
        redis.call('SET', key, value, 'EX', expiry, 'NX')
      elseif form ~= '1' or string.sub(redis.call('GET', key) or '', 1, 1) ~= '2' then
        redis.call('SET', key, value, 'EX', expiry)
      end
    end
  end
end
local found, seen = {{}}, {{}}
local function read(key, asked)
  if seen[key] then return end
  seen[key] = true
  local value = redis.call('GET', base .. key) or ''
  if value ~= '' or not asked then found[#found + 1] = struct.pack('>BI4', #key, #value) .. key .. value end
  if asked and ARGV[6] == '1' and #key == {KEY_BYTES} then
    for last = #value, math.max(#value - {(FOLLOWED - 1) * NAME_BYTES}, {NAME_BYTES + 1}), -{NAME_BYTES} do
      read(string.sub(value, last - {NAME_BYTES - 1}, last), false)
    end
  end
end
at = 1
while at <= #reads do
  local width = string.byte(reads, at)
  read(string.sub(reads, at + 1, at + width), true)
  at = at + 1 + width
end
local others = 0
local fields = redis.call('HGETALL', about)
for i = 1, #fields, 2 do
  if fields[i] ~= 'epoch' and fields[i] ~= ARGV[2] then
    if now[1] - fields[i + 1] < {_OTHER_KEY_SECONDS} then others = 1 else redis.pcall('HDEL', about, fields[i]) end
  end
end
local stats = redis.pcall('INFO', 'stats')
local evicted = type(stats) == 'string' and string.match(stats, 'evicted_keys:(%d+)') or 0
local state = {{writable and 1 or 0, others, evicted, now[1], now[2], redis.call('HGET', about, 'epoch') or '-'}}
return table.concat(state, ' ') .. '\\n' .. table.concat(found)
"""


class NoAnswerError(Exception):
    """It says only what type of error there was: a client's message may quote the address."""


@contextmanager
def _answering() -> Iterator[None]:
    try:
        yield
    except NoAnswerError:
        raise
    except Exception as error:
        raise NoAnswerError(type(error).__name__) from None


class Write(NamedTuple):
    keys: Sequence[bytes]  # of one length
    value: bytes


class _Shard(NamedTuple):
    epoch: bytes  # changes when the server has lost its data
    evicted: int
    heard: float


def check(settings: Settings) -> None:
    """Raises ConfigError unless a store can be used. The address is never quoted, since it may hold a password."""
    if privacy.KEY_LENGTH < _SHORTEST_KEY:
        state = f"has only {privacy.KEY_LENGTH} characters" if privacy.KEY_LENGTH else "is not set"
        raise ConfigError(
            f"store: HOLDOVER_KEY {state}; give every process the same secret of at least {_SHORTEST_KEY}, "
            "such as the output of `openssl rand -hex 32`"
        )
    if not settings.store_prefix.isprintable() or {"{", "}"} & set(settings.store_prefix):
        raise ConfigError("store_prefix: expected printable text without braces")
    try:
        import redis
    except ImportError:
        raise ConfigError('store: redis-py is not installed; pip install "holdover[store]"') from None
    with suppress(ValueError, TypeError):
        address = urlsplit(settings.store or "")
        # A password with a bare / ? or # would be taken for a host, and sent to a name server.
        if (
            address.hostname or address.scheme == "unix"
        ) and "@" not in address.path + address.query + address.fragment:
            redis.ConnectionPool.from_url(settings.store or "").make_connection()
            return
    raise ConfigError(
        "store: expected redis://[USER:PASSWORD@]HOST[:PORT][/DB], rediss://... or unix://PATH, with only options "
        "that redis-py knows, and with any / ? # or % in the password percent-encoded"
    )


class Server:
    """Used by one thread. After any exception it must be closed, and then connects afresh."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._client: Any = None
        self._abouts: list[bytes] = []  # for each shard, the key that says who uses it and since when
        self._shards: dict[int, _Shard] = {}
        self.ahead = 0.0  # of this machine's clock, so that all processes date their entries by one
        self.troubles: set[str] = set()  # reasons not to trust the answers; the caller clears them

    @property
    def connected(self) -> bool:
        return self._client is not None

    @_answering()
    def connect(self) -> None:
        import redis
        from redis.backoff import NoBackoff
        from redis.retry import Retry

        url = self._settings.store or ""
        options: Any = {"socket_timeout": _TIMEOUT, "socket_connect_timeout": _TIMEOUT, "retry": Retry(NoBackoff(), 0)}
        self._client = redis.Redis.from_url(url, **options)
        hello = self._client.execute_command("HELLO")
        if clustered := b"cluster" in (hello.values() if isinstance(hello, dict) else hello):
            self.close()
            self._client = redis.RedisCluster.from_url(url, **options)
        # The keys of a shard share its hash tag, so that its script finds them all on one node.
        prefix = self._settings.store_prefix
        self._abouts = [f"{prefix}:{{{shard:x}}}about".encode() for shard in range(_SHARDS if clustered else 1)]
        self._run([(shard, b"", b"") for shard in range(len(self._abouts))], follow=False)

    def close(self) -> None:
        client, self._client = self._client, None
        with suppress(Exception):
            client.close()

    def exchange(self, writes: Iterable[Write], reads: Iterable[bytes], *, follow: bool) -> dict[bytes, bytes]:
        """The values that exist. With `follow`, a single server also gives the entries that they name."""
        count = len(self._abouts)
        written: list[list[bytes]] = [[] for _ in range(count)]
        asked: list[list[bytes]] = [[] for _ in range(count)]
        for keys, value in writes:
            for shard, its in (each for part in _parts(keys, _MOST_AT_ONCE) for each in _by_shard(part, count)):
                written[shard].append(
                    b"".join([_HEAD.pack(len(its[0]), len(value)), value, len(its).to_bytes(2), *its])
                )
        for key in reads:
            asked[key[0] % count].append(len(key).to_bytes() + key)
        calls = []
        for shard in range(count):
            parts = [(b"".join(part), b"") for part in _parts(written[shard], _MOST_AT_ONCE // 10)]
            for part in _parts(asked[shard], _MOST_AT_ONCE):
                parts.append((parts.pop()[0] if parts and not parts[-1][1] else b"", b"".join(part)))
            calls += [(shard, *part) for part in parts]
        return self._run(calls, follow=follow and count == 1)

    @_answering()
    def _run(self, calls: list[tuple[int, bytes, bytes]], *, follow: bool) -> dict[bytes, bytes]:
        pipeline = self._client.pipeline(transaction=False)
        for shard, writes, reads in calls:
            arguments = (self._settings.store_expiry_seconds, privacy.KEY_ID, new_id(), writes, reads, int(follow))
            pipeline.execute_command("EVAL", _SCRIPT, 1, self._abouts[shard], *arguments)
        began, replies, ended = time.time(), pipeline.execute(), time.time()
        found: dict[bytes, bytes] = {}
        for (shard, _, _), reply in zip(calls, replies, strict=True):
            state, _, values = reply.partition(b"\n")
            self._note(shard, state.split(), began, ended)
            found.update(_pairs(values))
        return found

    def _note(self, shard: int, state: list[bytes], began: float, ended: float) -> None:
        writable, other_key, evicted, seconds, microseconds = map(int, state[:5])
        now, before = _Shard(state[5], evicted, ended), self._shards.get(shard)
        self._shards[shard] = now
        if not writable:
            self.troubles.add("is full or read-only, and refuses writes")
        if other_key:
            self.troubles.add(
                "is also used with another HOLDOVER_KEY, and leaks between the two cannot be found; "
                "give all processes one key, or give each service a store_prefix"
            )
        if before and before.epoch != now.epoch and ended - before.heard < self._settings.store_expiry_seconds:
            self.troubles.add("has lost its data")
        elif before and evicted > before.evicted:
            self.troubles.add("is full, and evicts keys before they expire")
        if shard == 0:
            clock = seconds + microseconds / 1e6
            self.ahead = min(max(self.ahead, clock - ended), clock - began)


def _by_shard(keys: Sequence[bytes], count: int) -> Iterable[tuple[int, Sequence[bytes]]]:
    if count == 1:
        return ((0, keys),)
    groups: dict[int, list[bytes]] = {}
    for key in keys:
        groups.setdefault(key[0] % count, []).append(key)
    return groups.items()


def _parts(items: Sequence[bytes], size: int) -> Iterator[Sequence[bytes]]:
    return (items[at : at + size] for at in range(0, len(items), size))


def _pairs(values: bytes) -> Iterator[tuple[bytes, bytes]]:
    at = 0
    while at < len(values):
        width, size = _HEAD.unpack_from(values, at)
        middle = at + _HEAD.size + width
        yield values[middle - width : middle], values[middle : (at := middle + size)]
