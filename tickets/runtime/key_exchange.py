"""How a new worker gets the secret key: sealed to a key pair that exists only in the process that asks."""

import base64

from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from django.conf import settings
from django.utils.crypto import salted_hmac

from tickets.models import Event, Worker

PADDING = padding.OAEP(padding.MGF1(hashes.SHA256()), hashes.SHA256(), None)


def key_digest() -> str:
    return salted_hmac("tickets.handover", "", algorithm="sha256").hexdigest()


class Request:
    def __init__(self, worker: Worker) -> None:
        self.row, self.private = Worker.objects.filter(pk=worker.pk), rsa.generate_private_key(65537, 3072)
        pem = self.private.public_key().public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.PKCS1)
        self.public = pem.decode()
        self.row.update(public_key=self.public, sealed_key="")

    def answer(self) -> str:
        """The key, or nothing yet."""
        mine = self.row.filter(public_key=self.public)
        if not (sealed := mine.values_list("sealed_key", flat=True).first()):
            return ""
        mine.update(public_key="", sealed_key="")
        return self.private.decrypt(base64.b64decode(sealed), PADDING).decode()


def answer_requests(workers: list[Worker]) -> None:
    for worker in workers:
        if worker.public_key and not worker.sealed_key:
            public = serialization.load_pem_public_key(worker.public_key.encode())
            assert isinstance(public, rsa.RSAPublicKey)
            sealed = base64.b64encode(public.encrypt(settings.SECRET_KEY.encode(), PADDING)).decode()
            Worker.objects.filter(pk=worker.pk, public_key=worker.public_key).update(sealed_key=sealed)
            Event.objects.create(text=f"The worker {worker} on {worker.host} was given the secret key.")
