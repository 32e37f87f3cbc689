"""One web application for gunicorn, uvicorn and aiohttp. Its handlers never finish."""
import asyncio
import http.client
import os
import socket
import time

UPSTREAM = int(os.environ["UPSTREAM"])


def wsgi(environ, start_response):
    if environ["PATH_INFO"] == "/peer":
        peer = http.client.HTTPConnection("127.0.0.1", UPSTREAM)
        peer.request("GET", "/")
        peer.getresponse()  # SYNC_PEER
    time.sleep(1000)  # SYNC_SLOW


async def handle(path):
    if path == "/peer":
        reader, writer = await asyncio.open_connection("127.0.0.1", UPSTREAM)
        writer.write(b"GET")
        await reader.read()  # ASYNC_PEER
    if path == "/blocks":
        time.sleep(1000)  # ASYNC_BLOCKS
    for _ in range(1000):
        await asyncio.sleep(9)  # ASYNC_SLOW


async def asgi(scope, receive, send):
    await handle(scope["path"])


async def main():
    from aiohttp import web

    runner = web.ServerRunner(web.Server(lambda request: handle(request.path)))
    await runner.setup()
    await web.SockSite(runner, socket.socket(fileno=int(os.environ["LISTENER"]))).start()
    while True:
        await asyncio.sleep(1)


if __name__ == "__main__":
    asyncio.run(main())
