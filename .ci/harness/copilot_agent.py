"""The real Copilot CLI, set up in a world."""

import shutil

from chat_agents import ChatAgent


class Copilot(ChatAgent):
    harness, unattended, idle = "copilot", ("--allow-all-tools",), "/ commands"
    keeps_recent_turns, fork_command = False, ("/fork", "Forked from")

    def configure(self):
        self.world.environ.update(
            COPILOT_OFFLINE="true",
            COPILOT_AUTO_UPDATE="false",
            COPILOT_MODEL="mock-model",
            COPILOT_PROVIDER_BASE_URL=f"{self.mock.url}/v1",
            COPILOT_PROVIDER_API_KEY="dummy",
        )
        self.world.write(".copilot/config.json", {"trustedFolders": [str(self.world.project)]})

    def delete_history(self):
        shutil.rmtree(self.world.home / ".copilot")
        self.configure()

    def undo(self, terminal, prompt):
        terminal.say("/rewind")
        terminal.wait_for("Rewind to a previous point")
        terminal.press("Enter")
        terminal.wait_for("Conversation only")
        terminal.press("Enter")
        terminal.wait_for("Rewound the conversation")
        terminal.press("C-u")
