"""tasks.py MODE [PORT]: asyncio programs that are slow, or only idle."""
import asyncio
import sys
import time


def ready():
    print("ready", flush=True)


async def ask(number):
    reader, writer = await asyncio.open_connection("127.0.0.1", int(sys.argv[2]))
    writer.write(f"{number}\n".encode())
    await reader.readline()  # REPLY
    writer.close()


async def serial():
    for number in range(5000):
        if number == 2:
            ready()
        await ask(number)  # SERIAL


async def answers():
    await ask("never")
    yield 1


async def through_generator():
    async for _ in answers():
        pass


async def together():
    asyncio.get_running_loop().call_later(0.3, ready)
    await asyncio.gather(*(ask("never") for _ in range(7)))


async def nested():
    asyncio.get_running_loop().call_later(0.3, ready)
    inner = asyncio.ensure_future(through_generator())
    await asyncio.wait_for(asyncio.wait([inner]), 1000)


async def grouped():
    asyncio.get_running_loop().call_later(0.3, ready)
    async with asyncio.TaskGroup() as group:
        group.create_task(ask("never"))


async def consume(queue):
    await queue.get()  # IDLE


async def heartbeat():
    while True:
        await asyncio.sleep(5)


async def idle():
    queue = asyncio.Queue()
    tasks = [asyncio.ensure_future(consume(queue)) for _ in range(10000)]
    tasks.append(asyncio.ensure_future(heartbeat()))
    await asyncio.sleep(0)
    ready()
    await asyncio.sleep(1000)


async def nap():
    await asyncio.sleep(0.01)


async def blocking():
    tasks = [asyncio.ensure_future(nap()) for _ in range(3)]
    await asyncio.sleep(0)
    tasks += [asyncio.ensure_future(nap()) for _ in range(2)]
    time.sleep(0.02)
    ready()
    time.sleep(1000)  # BLOCKS


asyncio.run(globals()[sys.argv[1]]())
