from django.db import models

from tickets.models.pull import PullRequest


class Seat(models.Model):
    """One change in a merge train. A train's seats are in the order of its commits."""

    train = models.ForeignKey(PullRequest, models.CASCADE, related_name="seats")
    rider = models.ForeignKey(PullRequest, models.CASCADE, related_name="rides")
    head = models.CharField(max_length=64, help_text="The rider's head when it boarded")
    fork = models.CharField(max_length=64, help_text="Where that head leaves the base")
    onto = models.CharField(max_length=64, help_text="The train's commit before the change")
    commit = models.CharField(max_length=64, help_text="The train's last commit of the change")

    class Meta:
        ordering = ("id",)

    def __str__(self) -> str:
        return f"{self.rider} in {self.train}"
