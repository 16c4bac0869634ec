"""Tags and releases on GitLab."""

from tickets.hosts import common
from tickets.hosts.gitlab.client import Client
from tickets.hosts.http import segment


def create(client: Client, tag: str, sha: str, notes: str) -> str:
    # A release would ignore its ref if the tag were elsewhere, so the tag is made and checked first.
    found = client.api.request("GET", f"{client.project}/repository/tags/{segment(tag)}", allow=[404])
    if found.status == 404:
        found = client.write("POST", "/repository/tags", {"tag_name": tag, "ref": sha})
    common.require_tag_at(tag, found.data["commit"]["id"], sha)

    # Some versions of GitLab answer 403 for a release that does not exist.
    release = client.api.request("GET", f"{client.project}/releases/{segment(tag)}", allow=[403, 404])
    if release.status != 200:
        release = client.write("POST", "/releases", {"tag_name": tag, "name": tag, "description": notes})
    return f"{client.address.url}/-/releases/{segment(release.data['tag_name'])}"
