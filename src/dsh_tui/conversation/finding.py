"""The line in which the conversation is searched."""

from __future__ import annotations

from dsh_tui.conversation.view import Conversation
from dsh_tui.render.query import Query


class Finding(Query):
    def __init__(self, conversation: Conversation) -> None:
        super().__init__()
        self._conversation = conversation

    def on_query_typed(self, message: Query.Typed) -> None:
        self.run_worker(self._conversation.find(message.text), exclusive=True)

    def on_query_closed(self) -> None:
        self.screen.set_focus(self._conversation)
        if not self.value.strip():
            self._conversation.end_search()
