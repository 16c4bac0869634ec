from django.apps import AppConfig
from django.conf import settings
from django.db.models.signals import post_save

from tickets.channel_urls.text import remember_secrets


class TicketsConfig(AppConfig):
    name = "tickets"

    def ready(self) -> None:
        from tickets.notify.outbox import announce

        post_save.connect(announce, sender=self.get_model("Event"))
        for url in settings.FORGE_NOTIFY_URLS:
            remember_secrets(url)
