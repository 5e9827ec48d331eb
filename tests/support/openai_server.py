"""A model service on 127.0.0.1 that speaks enough of OpenAI's Responses and Chat Completions APIs for the real clients.

It keeps responses and conversations as the real one does. Offered a tool, it calls it once for each user message.
"""

import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import openai


class ModelService(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.requests = []
        self.prompts = []  # what the model saw: the request's texts after those that the service kept
        self.input_tokens = []
        self.stored = {}
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def sdk(self):
        direct = openai.DefaultAsyncHttpxClient(trust_env=False)
        url = f"http://127.0.0.1:{self.server_port}/v1"
        return openai.AsyncOpenAI(api_key="unused", base_url=url, max_retries=0, http_client=direct)

    def saw(self, text):
        return sum(text in part for part in self.prompts[-1])

    def respond(self, request):
        conversation = request.get("conversation")
        conversation = conversation["id"] if isinstance(conversation, dict) else conversation
        kept = self.stored.get(conversation or request.get("previous_response_id"), [])
        text, tool = self._answer(request, kept, request["input"])
        response = {"id": _id("resp"), "object": "response", "created_at": 0, "model": "m", "status": "completed"}
        if request.get("store", True):
            self.stored[conversation or response["id"]] = [*self.prompts[-1], text]
        if conversation:
            response["conversation"] = {"id": conversation}
        if tool:
            item = {
                "type": "function_call",
                "id": _id("fc"),
                "call_id": _id("call"),
                "name": tool["name"],
                "arguments": "{}",
            }
            delta = {"type": "response.function_call_arguments.delta", "delta": "{}"}
        else:
            content = [{"type": "output_text", "text": text, "annotations": []}]
            item = {"type": "message", "id": _id("msg"), "role": "assistant", "content": content}
            delta = {"type": "response.output_text.delta", "delta": text, "content_index": 0}
        whole = response | {"output": [item], "usage": self._usage("input_tokens", "output_tokens")}
        return whole, [
            {"type": "response.created", "response": response | {"output": [], "status": "in_progress"}},
            {"type": "response.output_item.added", "output_index": 0, "item": item | {"content": [], "arguments": ""}},
            delta | {"item_id": item["id"], "output_index": 0},
            {"type": "response.completed", "response": whole},
        ]

    def complete(self, request):
        text, tool = self._answer(request, [], request["messages"])
        message = {"role": "assistant", "content": text}
        if tool:
            function = {"name": tool["function"]["name"], "arguments": "{}"}
            message = {
                "role": "assistant",
                "tool_calls": [{"index": 0, "id": _id("call"), "type": "function", "function": function}],
            }
        head = {"id": _id("chatcmpl"), "created": 0, "model": "m"}
        choice = {"index": 0, "finish_reason": "tool_calls" if tool else "stop"}
        usage = self._usage("prompt_tokens", "completion_tokens")
        whole = head | {"object": "chat.completion", "choices": [choice | {"message": message}], "usage": usage}
        chunk = head | {"object": "chat.completion.chunk"}
        return whole, [chunk | {"choices": [choice | {"delta": message}]}, chunk | {"choices": [], "usage": usage}]

    def _answer(self, request, kept, items):
        self.requests.append(request)
        self.prompts.append([*kept, *map(_text, items)])
        self.input_tokens.append(sum(map(len, self.prompts[-1])) // 4)
        if request.get("tools") and items[-1].get("role") == "user":
            return "", request["tools"][0]
        return f"This is answer number {len(self.prompts)} from the service.", None

    def _usage(self, sent, received):
        return {sent: self.input_tokens[-1], received: 10, "total_tokens": self.input_tokens[-1] + 10}


def _id(prefix):
    return f"{prefix}_{uuid.uuid4().hex}"


def _text(item):
    said = item.get("content") or item.get("output") or ""
    return said if isinstance(said, str) else " ".join(part["text"] for part in said)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        whole, events = (self.server.respond if self.path.endswith("/responses") else self.server.complete)(request)
        kind, body = "application/json", json.dumps(whole)
        if request.get("stream"):
            kind, body = "text/event-stream", "".join(f"data: {json.dumps(event)}\n\n" for event in events)
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass
