"""Tags and releases on Gitea."""

from tickets.hosts import common
from tickets.hosts.base import HostError
from tickets.hosts.http import Api, segment


def create(api: Api, repo: str, tag: str, sha: str, notes: str) -> str:
    release = api.request("GET", f"{repo}/releases/tags/{segment(tag)}", allow=[404])
    if release.status == 200 and release.data["draft"]:
        raise HostError(f"Gitea has a draft of the release {tag}. Publish or delete it.")

    # A release would ignore its target if the tag were elsewhere, so the tag is made and checked first.
    found = api.request("GET", f"{repo}/tags/{segment(tag)}", allow=[404])
    if found.status == 404:
        found = api.request("POST", f"{repo}/tags", {"tag_name": tag, "target": sha})
    common.require_tag_at(tag, found.data["commit"]["sha"], sha)

    if release.status == 404:
        fields = {"tag_name": tag, "target_commitish": sha, "name": tag, "body": notes}
        release = api.request("POST", f"{repo}/releases", fields)
    return str(release.data["html_url"])
