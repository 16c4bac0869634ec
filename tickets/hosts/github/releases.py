"""Tags and releases on GitHub."""

from tickets.hosts import common
from tickets.hosts.github.client import Client
from tickets.hosts.http import segment


def create(client: Client, tag: str, sha: str, notes: str) -> str:
    # A release would ignore its target if the tag were elsewhere, so the tag is made and checked first.
    found = client.request("GET", f"{client.repo}/git/ref/{segment(f'tags/{tag}')}", allow=[404])
    if found.status == 404:
        found = client.request("POST", f"{client.repo}/git/refs", {"ref": f"refs/tags/{tag}", "sha": sha})
    target = found.data["object"]
    while target["type"] == "tag":  # an annotated tag points to a tag object, not to the commit
        target = client.get(f"{client.repo}/git/tags/{target['sha']}")["object"]
    common.require_tag_at(tag, target["sha"], sha)

    release = client.request("GET", f"{client.repo}/releases/tags/{segment(tag)}", allow=[404])
    if release.status == 404:
        release = client.request("POST", f"{client.repo}/releases", {"tag_name": tag, "name": tag, "body": notes})
    return str(release.data["html_url"])
