"""What an HTTP client sends with every request: its headers, parameters and cookies. The rest is a connection."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

from holdover.state import code
from holdover.state.classes import fields_of, has_weak_references, qualified_bases, subclass_fields
from holdover.state.shapes import Form, Shape

Sent = dict[Hashable, object]


def shape_for(cls: type) -> Shape | None:
    sent = next((_READERS[name] for name in qualified_bases(cls) if name in _READERS), None)
    if sent is None:
        return None
    added = subclass_fields(cls)
    code.learn(("headers", "params", "cookies"))

    def read(client: object) -> Sent:
        return sent(fields_of(client)) | (added(client) if added else {})

    return Shape(Form.EQUIPMENT, read, program=True, private=False, weak=has_weak_references(cls))


def _httpx(fields: Mapping[str, Any]) -> Sent:
    headers = fields_of(fields.get("_headers")).get("_list") or ()
    return {
        **{("headers", name.decode("latin-1")): value for name, _, value in headers},
        "params": fields_of(fields.get("_params")).get("_dict"),
        "cookies": _cookies(fields_of(fields.get("_cookies")).get("jar")),
    }


def _requests(fields: Mapping[str, Any]) -> Sent:
    headers = fields.get("headers")
    stored = fields_of(headers).get("_store")
    return {
        **({("headers", name): value for name, value in list(stored.values())} if stored else {"headers": headers}),
        "params": fields.get("params"),
        "cookies": _cookies(fields.get("cookies")),
    }


def _cookies(jar: object) -> tuple[object, ...]:
    domains = list((fields_of(jar).get("_cookies") or {}).values())  # copied, as another thread may be adding to them
    cookies = [cookie for paths in domains for names in list(paths.values()) for cookie in list(names.values())]
    return tuple([fields_of(cookie).get("value") for cookie in cookies])


_READERS: dict[str, Callable[[Mapping[str, Any]], Sent]] = {
    "httpx._client.BaseClient": _httpx,
    "httpx2._client.BaseClient": _httpx,
    "requests.sessions.Session": _requests,
}
