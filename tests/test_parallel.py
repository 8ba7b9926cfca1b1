import os
import time

from ghost.parallel import worker_pool


def test_a_worker_that_grows_is_kept():
    def grow():
        os.held = b"x" * 400_000_000
        time.sleep(1.1)  # loky looks for leaks once a second
        return os.getpid()

    with worker_pool(1) as pool:
        assert pool.submit(grow).result() == pool.submit(os.getpid).result()
