from typing import Any

from django.db import migrations, models


def fill_pull_requests(apps: Any, schema_editor: Any) -> None:
    pulls = apps.get_model("tickets", "PullRequest").objects
    account = apps.get_model("tickets", "Ticket").objects.filter(pk=models.OuterRef("ticket")).values("pr_body")
    pulls.filter(ticket__kind="issue", is_revert=False).update(account=models.Subquery(account))
    for pull in pulls.filter(ticket__kind="issue", state="open").order_by("pk"):
        ticket = pull.ticket
        is_newest = not ticket.pulls.filter(pk__gt=pull.pk).exists()
        pull.withdrawn = pull.is_revert and not (is_newest and ticket.reverting)
        if not pull.is_revert:
            _describe_whole_change(ticket, pull)
            ticket.person_asked = ticket.repair == "review" and pull.refused_content == pull.content
        _find_unseen_comments(ticket, pull)
        ticket.save()
        pull.save()


def _describe_whole_change(ticket: Any, pull: Any) -> None:
    """A repair's commit message told of that repair alone, and the title of the first change."""
    if ticket.commit_message and ticket.commit_message.partition("\n")[0] != pull.title:
        ticket.commit_message = f"{pull.title}\n\n* {ticket.commit_message}"
    pull.message = ticket.commit_message


def _find_unseen_comments(ticket: Any, pull: Any) -> None:
    run = ticket.runs.filter(role="develop", ending="replied").order_by("pk").last()
    shown_at = pull.opened_at if pull.is_revert or not run else run.started_at
    shown = ticket.notes.filter(created_at__lte=shown_at).aggregate(last=models.Max("pk"))["last"] or 0
    ticket.last_note_shown = pull.last_note_shown = shown
    if newest := ticket.notes.filter(pk__gt=shown).exclude(host_id="").order_by("pk").last():
        pull.objection = f"What {newest.author} wrote on its issue must be read before it merges."
        if not ticket.events.filter(text__startswith="Approved", created_at__gt=newest.created_at).exists():
            pull.approved_content = ""


class Migration(migrations.Migration):
    dependencies = [
        ("tickets", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="changedfile",
            name="old_path",
            field=models.TextField(blank=True, help_text="If it was renamed"),
        ),
        migrations.AddField(
            model_name="note",
            name="place",
            field=models.TextField(blank=True, help_text="The file and line of an inline comment"),
        ),
        migrations.AddField(
            model_name="project",
            name="hold_labels",
            field=models.TextField(
                blank=True,
                default="do-not-merge\ndo not merge\nhold\nwip",
                help_text="One of these labels holds the merge",
            ),
        ),
        migrations.AddField(
            model_name="pullrequest",
            name="account",
            field=models.TextField(blank=True, help_text="What the agent says of the whole change"),
        ),
        migrations.AddField(
            model_name="pullrequest",
            name="hold",
            field=models.TextField(blank=True, help_text="The label or the draft state that holds it"),
        ),
        migrations.AddField(
            model_name="pullrequest",
            name="last_note_shown",
            field=models.PositiveBigIntegerField(default=0, help_text="The newest that the pushed work knew of"),
        ),
        migrations.AddField(
            model_name="pullrequest",
            name="message",
            field=models.TextField(blank=True, help_text="Of Forge's commit, which describes the whole change"),
        ),
        migrations.AddField(
            model_name="pullrequest",
            name="objection",
            field=models.TextField(blank=True, help_text="Quotes the comments that are newer than that"),
        ),
        migrations.AddField(
            model_name="pullrequest",
            name="objection_stands",
            field=models.BooleanField(default=False, help_text="It was put to the owner, who has not answered"),
        ),
        migrations.AddField(
            model_name="pullrequest",
            name="reply",
            field=models.TextField(blank=True, help_text="Why the agent changed nothing after it was sent back"),
        ),
        migrations.AddField(
            model_name="pullrequest",
            name="scan",
            field=models.CharField(
                blank=True,
                choices=[
                    ("clean", "none found"),
                    ("partial", "none found, but a file was too large to scan"),
                    ("found", "something looks like a credential"),
                ],
                help_text="Of this head, for secrets",
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="pullrequest",
            name="dequeued",
            field=models.BooleanField(default=False, help_text="Forge took it out of the host's merge queue"),
        ),
        migrations.AddField(
            model_name="pullrequest",
            name="withdrawn",
            field=models.BooleanField(default=False, help_text="Forge has given it up, and is closing it"),
        ),
        migrations.AddField(
            model_name="ticket",
            name="conflicted_tree",
            field=models.CharField(blank=True, help_text="The files as that merge left them", max_length=64),
        ),
        migrations.AddField(
            model_name="ticket",
            name="fork",
            field=models.CharField(
                blank=True, help_text="The commit of the base that the work is built on", max_length=64
            ),
        ),
        migrations.AddField(
            model_name="ticket",
            name="handed_back",
            field=models.BooleanField(default=False, help_text="What the owner changed is still to be listed"),
        ),
        migrations.AddField(
            model_name="ticket",
            name="last_note_shown",
            field=models.PositiveBigIntegerField(default=0, help_text="The newest that the developer was given"),
        ),
        migrations.AddField(
            model_name="ticket",
            name="person_asked",
            field=models.BooleanField(default=False, help_text="The repair may end with a reply and no change"),
        ),
        migrations.AddField(
            model_name="ticket",
            name="unresolved",
            field=models.TextField(blank=True, help_text="Conflicts that the owner must look at"),
        ),
        migrations.AddField(
            model_name="pullrequest",
            name="updating_onto",
            field=models.CharField(blank=True, help_text="Where that update leaves its base", max_length=64),
        ),
        migrations.AddField(
            model_name="ticket",
            name="next_fork",
            field=models.CharField(blank=True, help_text="The one that it may have been moved onto", max_length=64),
        ),
        migrations.AddField(
            model_name="ticket",
            name="owners_commits",
            field=models.TextField(blank=True, help_text="Made during a takeover, and not yet pushed"),
        ),
        migrations.AlterField(
            model_name="hostwrite",
            name="kind",
            field=models.CharField(
                choices=[
                    ("labels", "Labels"),
                    ("comment", "Comment"),
                    ("pull_comment", "Pull Comment"),
                    ("close_issue", "Close Issue"),
                    ("reopen_issue", "Reopen Issue"),
                    ("describe_pull", "Describe Pull"),
                    ("retitle_pull", "Retitle Pull"),
                    ("close_pull", "Close Pull"),
                    ("delete_branch", "Delete Branch"),
                ],
                max_length=20,
            ),
        ),
        migrations.AlterField(
            model_name="ticket",
            name="conflicts",
            field=models.TextField(blank=True, help_text="Files and folders that git could not merge"),
        ),
        migrations.RunPython(fill_pull_requests, migrations.RunPython.noop),
    ]
