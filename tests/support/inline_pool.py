"""Training in the test's own process, since a worker takes seconds to load torch."""

from concurrent.futures import Executor, Future


class InlinePool(Executor):
    """In a `WorkerPool`'s place. Jobs wait for `release`, so an audit's steps keep their order."""

    def __init__(self, workers):
        self.waiting = []

    def submit(self, function, /, *arguments, **options):
        self.waiting.append((future := Future(), lambda: function(*arguments, **options)))
        return future

    def reserve_one(self):
        pass

    def release(self):
        while self.waiting:
            future, job = self.waiting.pop(0)
            try:
                future.set_result(job())
            except Exception as failure:
                future.set_exception(failure)
