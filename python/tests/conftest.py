import signal

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def interrupt_soon():
    """Ctrl-C's handler on an alarm, since a shell has its background jobs ignore SIGINT itself."""
    if not hasattr(signal, "SIGALRM"):
        pytest.skip("this system has no alarm")
    old = signal.signal(signal.SIGALRM, signal.default_int_handler)
    yield lambda: signal.setitimer(signal.ITIMER_REAL, 0.02)
    signal.signal(signal.SIGALRM, old)
