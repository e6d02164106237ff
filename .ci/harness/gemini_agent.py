"""The real Gemini CLI, set up in a world."""

import shutil
import time

from chat_agents import ChatAgent
from mock_chat import ChatHandler
from terminals import wait_until

SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": False}},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "privacy": {"usageStatisticsEnabled": False},
    "model": {"name": "gemini-2.5-flash"},
}


class LongContext(ChatHandler):
    """Gemini CLI declines to compact a context that is smaller than its own preamble."""

    def data(self, text):
        super().data(text.replace('"promptTokenCount": 120', '"promptTokenCount": 60000'))


class Gemini(ChatAgent):
    harness, unattended, idle, handler = "gemini", ("--yolo",), "Type your message", LongContext
    compact_command, subagent_words = "/compress", ("submitted",)

    def configure(self):
        self.world.environ.update(GEMINI_API_KEY="dummy", GOOGLE_GEMINI_BASE_URL=self.mock.url)
        self.world.write(".gemini/settings.json", SETTINGS)

    def delete_history(self):
        shutil.rmtree(self.world.home / ".gemini" / "tmp")
        (self.world.home / ".gemini" / "projects.json").unlink()

    def log(self):
        (path,) = self.world.home.glob(".gemini/tmp/*/chats/session-*.jsonl")
        return path

    def undo(self, terminal, prompt):
        terminal.say("/rewind")
        terminal.wait_for("Stay at current position")
        terminal.press("Up")
        terminal.wait_for(f"● {prompt}")
        terminal.press("Enter")
        terminal.wait_for("Rewind conversation")
        terminal.press("Enter")
        terminal.wait_for(f"> {prompt}")

        def cleared():
            # The old turn is still drawn while Gemini rewinds, and keys pressed then are lost.
            terminal.press("C-e")
            terminal.press("C-u")
            time.sleep(1)
            return prompt not in terminal.screen()

        wait_until(cleared, terminal.screen)
