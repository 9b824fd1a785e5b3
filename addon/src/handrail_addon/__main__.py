"""Run the add-on until it is told to stop."""

import asyncio
import logging
import os
import signal
import threading
from contextlib import AsyncExitStack
from functools import partial

from aiohttp import web

from handrail_engine import __version__

from .addon import ADDON
from .app import make_app
from .settings import Settings, read_settings
from .tunnel_setup import lifeline

_LOGGER = logging.getLogger("handrail_addon")
# The image gives a thread 1 MB, but Python's recursion limits count on a main thread's 8 MB. With
# less, deeply nested input is a segfault. Only the part that is touched takes memory.
THREAD_STACK_BYTES = 16 * 2**20


async def serve(settings: Settings) -> None:
    """Serve until SIGTERM or SIGINT."""
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    runner = web.AppRunner(make_app(settings), access_log=None, shutdown_timeout=0.5)
    await runner.setup()
    try:
        await web.TCPSite(runner, settings.host, settings.port, ssl_context=settings.tls).start()
        _LOGGER.info("Handrail %s is listening on port %d", __version__, settings.port)
        async with AsyncExitStack() as parts:
            runner.app[ADDON].start_gateway = partial(_start_gateway, runner.app, parts)
            if settings.options.get("gateway", {}).get("enabled"):
                await _start_gateway(runner.app, parts)
            elif (settings.data_dir / "gateway.db").exists():
                from .gateway.agents import prepare_for_backups

                prepare_for_backups(settings)
            await parts.enter_async_context(lifeline(runner))
            await stop.wait()
    finally:
        await runner.cleanup()
    logging.shutdown()
    # Python would wait for workers that are waiting for HA; the journal covers what they hold.
    os._exit(0)


async def _start_gateway(app: web.Application, parts: AsyncExitStack) -> None:
    from handrail_addon.gateway.wiring import serving

    await parts.enter_async_context(serving(app))


def main() -> None:
    """The `handrail-addon` command."""
    threading.stack_size(THREAD_STACK_BYTES)
    settings = read_settings()
    level = str(settings.options.get("log_level", "info")).upper()
    logging.basicConfig(
        level=logging.getLevelNamesMapping().get(level, logging.INFO),
        format="%(asctime)s %(levelname)s %(message)s",
    )
    try:
        asyncio.run(serve(settings))
    except OSError as error:
        raise SystemExit(f"handrail-addon: {error}") from None


if __name__ == "__main__":
    main()
