"""Django's settings. The owner changes them through the environment: see docs/settings.md."""

import hashlib
from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit

from django.http.request import split_domain_port

from forgeweb.environment import machine_zone, prepare_home, read_environment
from tickets.runtime.logs import name_subject

_env = read_environment()
_worker_config = _env.worker_config()
_package = Path(__file__).resolve().parent

FORGE_HOME = _env.FORGE_HOME
FORGE_PUBLIC_URL = _env.FORGE_PUBLIC_URL
FORGE_WORKTREES = _env.FORGE_WORKTREES
FORGE_CLAUDE_BIN = _env.FORGE_CLAUDE_BIN
FORGE_CHROMIUM_BIN = _env.FORGE_CHROMIUM_BIN
FORGE_SANDBOX = _env.FORGE_SANDBOX
FORGE_GATEWAY = _env.FORGE_GATEWAY
FORGE_DAILY_USD = _env.FORGE_DAILY_USD
FORGE_MIN_FREE_GB = _env.FORGE_MIN_FREE_GB
FORGE_KEEP_DAYS = _env.FORGE_KEEP_DAYS
FORGE_NOTIFY_URLS = _env.FORGE_NOTIFY_URLS
FORGE_METRICS_TOKEN = _env.FORGE_METRICS_TOKEN
FORGE_WORKER = _worker_config.name if _worker_config else "main"
FORGE_CHECKOUTS = 3  # temporary checkouts at once: reviews, triage, previews, preflight and ci=gates
FORGE_SHORT_STEPS = 6  # short steps at once: calls to a host, and clean-up

_own_key = prepare_home(FORGE_HOME)
SECRET_KEY = _worker_config.secret_key if _worker_config else _own_key
DEBUG = False
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
if FORGE_PUBLIC_URL:
    ALLOWED_HOSTS.append(split_domain_port(urlsplit(FORGE_PUBLIC_URL).netloc)[0])
    # The public origin is configured, so Forge needs no X-Forwarded header and trusts none.
    CSRF_TRUSTED_ORIGINS = [FORGE_PUBLIC_URL, FORGE_PUBLIC_URL.removesuffix(":443").removesuffix(":80")]

INSTALLED_APPS = [
    "forgeweb",
    "tickets",
    # urls.py registers the admin, so that commands start without loading it
    "django.contrib.admin.apps.SimpleAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "axes",
    "django_htmx",
    "django_q",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "forgeweb.middleware.security_headers",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.middleware.gzip.GZipMiddleware",
    "forgeweb.middleware.page_for_405",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "forgeweb.middleware.SignInRequired",
    "forgeweb.middleware.sliding_session_expiry",
    "forgeweb.middleware.owner_timezone",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "forgeweb.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_package.parent / "templates"],  # a wheel has the templates in forgeweb/, where APP_DIRS finds them
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    },
]
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True
WHITENOISE_MIMETYPES = {".webmanifest": "application/manifest+json"}

DATABASES = {"default": _env.database()}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = machine_zone()  # Django sets TZ to this, for Forge and all that it starts
USE_I18N = False

LOGIN_URL = "sign-in"
LOGOUT_REDIRECT_URL = "sign-in"
SESSION_COOKIE_AGE = 6 * 7 * 86400
# Cookies ignore ports, so a demo or another Django site on this machine would otherwise sign the owner out.
SESSION_COOKIE_NAME = f"forge_sessionid_{hashlib.sha256(bytes(FORGE_HOME)).hexdigest()[:8]}"
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = FORGE_PUBLIC_URL.startswith("https:")
CSRF_COOKIE_HTTPONLY = True

AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
# Wrong passwords lock the password for all IP addresses at once. The owner can still sign in with a link.
AXES_LOCKOUT_PARAMETERS = ["username"]
SILENCED_SYSTEM_CHECKS = ["axes.W006"]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_LOCKOUT_CALLABLE = "forgeweb.views.signin.locked_out"
AXES_DISABLE_ACCESS_LOG = True

Q_CLUSTER = {
    "name": "forge",  # the same on every machine, since django-q salts each task's signature with it
    "cluster_name": FORGE_WORKER,
    "orm": "default",
    # The planner caps every kind of step, so two workers are always free for ticks.
    "workers": FORGE_WORKTREES + FORGE_CHECKOUTS + FORGE_SHORT_STEPS + 2,
    "poll": 0.05,
    # django-q's timeout and retry are set out of reach. Steps have their own deadlines and Forge recovers lost ones
    # itself, so a redelivery would only run a step twice.
    "timeout": 30 * 86400,
    "retry": 31 * 86400,
    "max_attempts": 1,
    "ack_failures": True,
    "queue_limit": 4,
    "bulk": 4,
    "save_limit": -1,
    "scheduler": False,
    "recycle": 5000,
    "log_level": "WARNING",
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "filters": {"subject": {"()": "django.utils.log.CallbackFilter", "callback": name_subject}},
    "formatters": {
        "line": {
            "()": "tickets.runtime.logs.RedactingFormatter",
            "fmt": "%(asctime)s %(levelname)s %(subject)s%(message)s",
        }
    },
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "line", "filters": ["subject"]}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {"django-q": {"handlers": ["console"], "propagate": False}, "waitress.queue": {"level": "ERROR"}},
}
