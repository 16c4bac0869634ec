"""An owner who never opens a terminal, against a real `serve`."""

import json

from playwright.sync_api import expect

from tests.forgeweb.pages.server import running
from tests.support.git import git, sample_checkout

AGENT = """
[ "$FORGE_ROLE" = review ] && echo "VERDICT: approve" && exit
answer=$(sed -n '/^<comment author="owner">$/{n;p;}')
[ -z "$answer" ] && printf 'NEEDS-HUMAN: Which greeting?\\nOPTION: Hello\\nOPTION: Ahoy\\n' && exit
echo "$answer" > greeting.txt
printf 'COMMIT: feat: greet\\nPR-BODY: Adds a greeting.\\n'
"""


def test_from_the_first_visit_to_a_merge(tmp_path, new_phone):
    repository = sample_checkout(tmp_path / "My Shop")
    with running("serve", tmp_path) as forge:
        phone = new_phone(forge.url)

        def tap(name, role="button"):
            phone.get_by_role(role, name=name, exact=True).first.click()

        phone.goto(forge.link)
        tap("Add a project", "link")
        phone.get_by_label("Repository").fill(f"{repository}/")
        tap("Check the connection")
        expect(phone.get_by_text("Connected to")).to_be_visible()
        phone.get_by_label("Gates", exact=True).fill("sh check.sh")
        tap("Add the project")
        expect(phone.get_by_text("1 gate passed on main.")).to_be_visible()
        tap("Go to the Inbox", "link")
        expect(phone.get_by_text("Nothing needs you")).to_be_visible()

        phone.goto("/settings/projects/my-shop/")
        phone.get_by_text("Agents", exact=True).click()
        for role in ("Dev", "Review", "Triage"):
            phone.get_by_label(f"{role} agent").select_option("command")
        phone.get_by_label("Agent command").fill(AGENT)
        tap("Save")
        expect(phone.get_by_text("Saved my-shop.")).to_be_visible()

        tap("Inbox", "link")
        tap("Write a ticket", "link")
        phone.get_by_label("Title").fill("Greet the customer")
        phone.get_by_role("button", name="Start the ticket").dblclick()
        expect(phone).to_have_url("/t/my-shop/1/")

        phone.goto("/")
        expect(phone.get_by_text("Which greeting?")).to_be_visible()
        tap("Ahoy")
        expect(phone.get_by_text("Adds a greeting.")).to_be_visible()
        tap("Approve")
        expect(phone.locator("#merged")).to_contain_text("Greet the customer")
        phone.close()
        assert len(json.loads(forge.cli("status", "--json"))["tickets"]) == 1

    assert git(repository, "show", "main:greeting.txt") == "Ahoy"
    assert "loopback address" in forge.output and "Traceback" not in forge.output
