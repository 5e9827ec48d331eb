"""Shares who owns which text, session and service id between processes, through Redis or Valkey.

It is imported only when `store` is set. A run only adds to a queue (`shared`): facts to tell (`facts`), and prompts
and outputs to look up (`looks`). A thread (`courier`) takes them to the server in batches, runs the checks (`texts`,
`conversations`), and hands what they find to the engine's policy (`results`).
"""

from holdover.store.shared import SharedStore

__all__ = ["SharedStore"]
