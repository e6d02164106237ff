"""What is particular to the real pi."""

from pi_agent import SETTINGS


def test_a_name_an_id_an_attachment_and_a_folder_of_ones_own(world, pi):
    world.write(".pi/agent/settings.json", SETTINGS | {"sessionDir": "~/my sessions"})
    world.write("project/menu.md", "Crêpes")

    session = pi.headless("Price it", "--session-id", "run_1.a", "--name", "Menu", "@menu.md")

    assert (session["id"], session["title"]) == ("run_1.a", "Menu")
    assert pi.outline(session) == ["Price it"]
    assert "my sessions" in session["resume"]["argv"][-1]
