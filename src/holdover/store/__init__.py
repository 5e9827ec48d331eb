"""Shares who owns which text, session and service id between processes, through Redis or Valkey.

It is imported only when `store` is set.
"""

from holdover.store.shared import SharedStore

__all__ = ["SharedStore"]
