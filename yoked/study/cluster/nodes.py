"""Dask's scheduler and worker without their web servers.

Each would serve plain HTTP, with its logs and its jobs' names, to anybody who can reach it. TLS
does not cover that port, and no setting of Dask's closes it. A nanny has no web server.
"""

import distributed


class _WithoutHttp:
    def start_http_server(self, *arguments: object, **options: object) -> None:
        """Open no port."""


class Scheduler(_WithoutHttp, distributed.Scheduler):
    """Listens only for its own clients and workers."""


class Worker(_WithoutHttp, distributed.Worker):
    """Listens only for its scheduler and the other workers."""
