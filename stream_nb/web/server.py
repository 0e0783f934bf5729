"""Serves a service's routes until it stops."""

import ipaddress
import socket
import threading
from collections.abc import Sequence

import uvicorn

from stream_nb.errors import InputError
from stream_nb.service.service import Service
from stream_nb.service.worker import logger
from stream_nb.web.app import create_app


def listen(host: str, ports: Sequence[int]) -> socket.socket:
    """A socket on the first of the ports that is free."""
    for port in ports:
        try:
            listener = socket.create_server(
                (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
            )
        except OSError as error:
            failure = error
        else:
            # Connections inherit this. Without it, an answer's body waits 40 ms behind its headers.
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return listener
    raise InputError(f"cannot listen on {host} port {ports[0]}: {failure}. Choose another --port or --host")


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def serve(service: Service, listener: socket.socket) -> None:
    is_on_loopback = ipaddress.ip_address(listener.getsockname()[0]).is_loopback
    app = create_app(service, is_on_loopback=is_on_loopback)
    config = uvicorn.Config(
        app, log_config=None, access_log=False, lifespan="off", timeout_graceful_shutdown=3
    )
    server = uvicorn.Server(config)

    def stop_with_the_service() -> None:
        service.context.stopping.wait()
        server.should_exit = True

    threading.Thread(target=stop_with_the_service, daemon=True).start()
    logger.info("listening on %s", address_of(listener))
    if not is_on_loopback and not service.context.settings.token:
        logger.warning(
            "with no STREAM_NB_TOKEN, the routes that change the model or show its words are closed"
        )
    server.run([listener])
