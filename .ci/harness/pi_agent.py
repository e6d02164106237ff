"""The real pi, set up in a world."""

import shutil

from chat_agents import ChatAgent

SETTINGS = {
    "defaultProvider": "mock",
    "defaultModel": "mock-model",
    "compaction": {"keepRecentTokens": 3},
}


class Pi(ChatAgent):
    harness, idle, fork_command = "pi", "mock-model", ("/clone", "Cloned")

    def configure(self):
        self.world.environ["PI_OFFLINE"] = "1"
        provider = {
            "baseUrl": f"{self.mock.url}/v1",
            "api": "openai-completions",
            "apiKey": "dummy",
        }
        provider["models"] = [{"id": "mock-model"}]
        self.world.write(".pi/agent/models.json", {"providers": {"mock": provider}})
        self.world.write(".pi/agent/settings.json", SETTINGS)

    def delete_history(self):
        shutil.rmtree(self.world.home / ".pi" / "agent" / "sessions")

    def undo(self, terminal, prompt):
        terminal.say("/tree")
        terminal.wait_for("Type to search")
        terminal.press("Up", "Enter")
        terminal.wait_for("No summary")
        terminal.press("Enter")
        terminal.wait_for("Navigated to selected point")
        terminal.press("C-u")
