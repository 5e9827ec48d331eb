"""Measures the shared store on examples/redis_workers.py, with four workers and real servers on loopback.

usage: python benchmarks/store.py [--dialogue FILE] [recall] [cost] [restart] [size]

FILE is JSON, perhaps gzipped: {"conversations": [[[question, reply], ...], ...]}. Without it, the words are made up.
"""

# ruff: noqa: E402
import argparse
import gc
import gzip
import http.client
import json
import logging
import multiprocessing
import os
import random
import socket
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

sys.path[:0] = [str(Path(__file__).parents[1] / folder) for folder in ("examples", "tests")]
os.environ["HOLDOVER_KEY"] = "a key that was made up for this benchmark"

import redis_workers
import uvicorn
from agent_framework import Message
from support.stores import Redis
from support.texts import filler

from holdover import privacy, runtime
from holdover.contract.model import Settings
from holdover.records import KINDS, Finding, RunRecord

TENANTS, AT_ONCE, WARM_UP, CLIENTS = 50, 20, 100, 4
REQUESTS, BATCH = 5_000, 250


def made_up():
    chance = random.Random(1)
    words = ["".join(chance.choices("etaoinshrdlucmfw", k=2 + len(str(rank)))) for rank in range(5_000)]
    weights = [1 / rank for rank in range(1, len(words) + 1)]

    def sentence(most):
        return " ".join(chance.choices(words, weights, k=chance.randint(3, most)))

    return [[(sentence(16), sentence(24)) for _ in range(chance.randint(3, 12))] for _ in range(1_000)]


def serve(listener, settings, replies):
    tally, leaked = Counter(), set()

    def count(record):
        if isinstance(record, RunRecord):
            tally[record.start] += 1
        elif isinstance(record, Finding) and record.severity != "note":
            tally[record.kind] += 1
            leaked.add(record.inherited.conversation)

    logging.getLogger("holdover").addHandler(logging.NullHandler())
    if active := settings and runtime.start(settings):
        active.listen(count)
    app = redis_workers.create_app(cured=True, reply=lambda prompt: replies(prompt[-1]))

    @app.get("/tally")
    def read():
        return {"tally": {**tally, "cpu": time.process_time()}, "leaked": list(leaked)}

    @app.post("/plant")
    async def plant(leak: dict):
        history = redis_workers.history_of(app.state.redis, leak["tenant"])
        await history.save_messages(leak["chat"], [Message(role, [text]) for role, text in leak["messages"]])

    gc.collect()  # the first one after a fork copies every page, at whichever moment it comes
    uvicorn.Server(uvicorn.Config(app, log_level="error", timeout_keep_alive=600)).run([listener])


class Service(ExitStack):
    """Workers, the Redis that has their history, and perhaps a store. Each request goes to a worker by chance."""

    def __init__(self, conversations, workers, *, watched=True, stored=False):
        super().__init__()
        folder = self.enter_context(tempfile.TemporaryDirectory())
        os.environ["REDIS_URL"] = self.enter_context(Redis(folder)).url
        self.store = self.enter_context(Redis(folder)) if stored else None
        settings = Settings(store=self.store and self.store.url) if watched else None
        replies = {turn[0]: turn[1] for turns in conversations for turn in turns}
        self.failed, self._idle, self._chance = 0, {}, random.Random(3)
        for _ in range(workers):
            with socket.create_server(("127.0.0.1", 0)) as listener:
                listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                arguments = (listener, settings, lambda text: replies.get(text, "Noted."))
                process = multiprocessing.get_context("fork").Process(target=serve, args=arguments)
                process.start()
                self.callback(process.kill)
                self._idle[listener.getsockname()[1]] = []

    def call(self, path, body=None, tenant="", port=None):
        port = port or self._chance.choice(list(self._idle))
        try:
            connection = self._idle[port].pop()
        except IndexError:
            connection = http.client.HTTPConnection("127.0.0.1", port)
        headers = {"tenant": tenant, "content-type": "application/json"}
        connection.request("POST" if body else "GET", path, body and json.dumps(body).encode(), headers)
        response = connection.getresponse()
        self.failed += response.status != 200
        answer = response.read()
        self._idle[port].append(connection)
        return answer

    def send(self, requests):
        """Several clients at once, each with its own conversations."""

        def client(share):
            for number, text, leak in share:
                tenant, chat = f"tenant-{number % TENANTS}", f"chat-{number}"
                if leak:
                    self.call("/plant", {"tenant": tenant, "chat": chat, "messages": leak})
                self.call(f"/chats/{chat}", {"text": text}, tenant)

        with ThreadPoolExecutor(CLIENTS) as pool:
            list(pool.map(client, [[each for each in requests if each[0] % CLIENTS == n] for n in range(CLIENTS)]))

    def results(self):
        time.sleep(3)  # for the last checks, as they come by themselves
        answers = [json.loads(self.call("/tally", port=port)) for port in self._idle]
        leaked = {chat for answer in answers for chat in answer["leaked"]}
        return sum((Counter(answer["tally"]) for answer in answers), Counter()), leaked


def requests_of(conversations, *, leaks=False):
    """(conversation, question, leak), with twenty conversations under way. A leak is one turn of an earlier one."""
    chance, waiting, live = random.Random(2), list(range(len(conversations)))[::-1], []
    said = Counter(text for turns in conversations for text in {turn[0].casefold() for turn in turns})
    while waiting or live:
        while waiting and len(live) < AT_ONCE:
            live.append([waiting.pop(), 0])
        number, at = pick = chance.choice(live)
        turns, leak = conversations[number], None
        pick[1] += 1
        if pick[1] == len(turns):
            live.remove(pick)
            victim = conversations[number - WARM_UP + 1] if leaks and number >= WARM_UP else ()
            # Chance could explain a text that is very short, or that two conversations have.
            if telling := [turn[0] for turn in victim if said[turn[0].casefold()] == 1 and len(turn[0].split()) > 4]:
                leak = [("user", chance.choice(telling))]
        yield number, turns[at][0], leak


def found(requests, leaked):
    planted = [privacy.digest(f"chat-{number}") for number, _, leak in requests if leak]
    return f"{len(leaked.intersection(planted)) / len(planted):.1%} of {len(planted)}"


def in_batches(requests):
    return [requests[at : at + BATCH] for at in range(0, len(requests), BATCH)]


def recall(conversations):
    requests = list(requests_of(conversations[:450], leaks=True))
    for workers, stored in ((1, False), (4, False), (4, True)):
        with Service(conversations, workers, stored=stored) as service:
            for batch in in_batches(requests):
                service.send(batch)
            print(f"recall, {workers} worker(s), store {stored}: {found(requests, service.results()[1])}", flush=True)


def cost(conversations):
    """The three services take turns, so that they meet the same load on the machine."""
    warm_up, *batches = in_batches(list(requests_of(conversations))[: BATCH + REQUESTS])
    count = sum(map(len, batches))
    with ExitStack() as stack:
        kinds = ({"watched": False}, {}, {"stored": True})
        services = [stack.enter_context(Service(conversations, 4, **kind)) for kind in kinds]
        for service in services:
            service.send(warm_up)
        before, store = [service.results()[0] for service in services], services[2].store.client
        was = store.info("all") | {"keys": store.dbsize()}
        began = time.monotonic()
        for batch in batches:
            for service in services:
                service.send(batch)
        rate = 3 * count / (time.monotonic() - began)
        bare, alone, shared = (service.results()[0] - was for service, was in zip(services, before, strict=True))
        now = store.info("all") | {"keys": store.dbsize()}

    def each(*names):
        return sum(now[name] - was[name] for name in names) / count

    base, local, total = (1e6 * tally["cpu"] / count for tally in (bare, alone, shared))
    print(f"{count} requests to the cured service, {rate:.0f} a second")
    for name, tally in (("without", alone), ("with", shared)):
        print(f"  false alarms {name} the store:", {kind: tally[kind] for kind in KINDS if tally[kind]} or "none")
    print(f"  unchecked with the store: {shared['unchecked']}; failed: {services[2].failed}")
    print(
        f"  CPU for each: {base:.0f} us; holdover adds {local - base:.0f} us, and {total - base:.0f} us with the store"
    )
    print(f"  the store makes the added CPU {(total - base) / (local - base) - 1:.0%} more")
    words = [len(text.split()) for turns in conversations for turn in turns for text in turn[:2]]
    print(f"the store's load for each run, of two messages of {sum(words) / len(words):.0f} words")
    print(f"  {1e6 * each('used_cpu_user', 'used_cpu_sys'):.0f} us of CPU")
    print(f"  {each('total_commands_processed'):.0f} commands, counting those in scripts")
    print(f"  {each('total_net_input_bytes'):.0f} bytes in, {each('total_net_output_bytes'):.0f} out")
    print(f"  {each('used_memory'):.0f} bytes kept, in {each('keys'):.1f} keys")
    print(f"  {(now['cmdstat_eval']['calls'] - was['cmdstat_eval']['calls']) / count:.2f} scripts")


def restart(conversations):
    requests = list(requests_of(conversations[:300], leaks=True))
    first, down, *rest = in_batches(requests)
    with Service(conversations, 4, stored=True) as service, ThreadPoolExecutor(1) as pool:
        sending = pool.submit(lambda: [service.send(batch) for batch in (first, down)])
        time.sleep(0.5)
        service.store.kill()
        sending.result()
        sending = pool.submit(lambda: [service.send(batch) for batch in rest])
        service.store.start()
        sending.result()
        tally, leaked = service.results()
    print(f"kill and restart: {service.failed} of {len(requests)} requests failed; {tally['unchecked']} were unchecked")
    print(f"  recall in the last quarter: {found(requests[-len(requests) // 4 :], leaked)}")


def size(_):
    """Each run has a question of new words, and a reply of one word."""
    for words in (10, 200, 2_000):
        with Service([], 1, stored=True) as service:
            used = []
            for first in (0, 200):
                service.send([(number, filler(words), None) for number in range(first, first + 200)])
                service.results()
                used.append(service.store.client.info("memory")["used_memory"])
        print(f"a new conversation with a message of {words} words keeps {(used[1] - used[0]) / 200:.0f} bytes")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (recall, cost, restart, size)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=parts)
    parser.add_argument("--dialogue", type=Path)
    options = parser.parse_args()
    if file := options.dialogue:
        data = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
        given = json.loads(data)["conversations"]
        random.Random(1).shuffle(given)
    for name in options.parts:
        parts[name](given if file else made_up())
