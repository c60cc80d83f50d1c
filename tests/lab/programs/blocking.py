"""An asyncio server whose handler queries PostgreSQL. Usage: blocking.py PORT BLOCKS"""
import asyncio
import sys
from concurrent.futures import ThreadPoolExecutor

from invoices import query

helpers = ThreadPoolExecutor(16)


async def serve(reader, writer):
    while not reader.at_eof():
        request = await reader.readuntil(b"\r\n\r\n")
        if sys.argv[2] == "1":
            query(0, 0.005)
        else:
            await asyncio.get_running_loop().run_in_executor(helpers, query, 0, 0.005)
        writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
        if b"HTTP/1.0" in request:
            break
    writer.close()


async def main():
    server = await asyncio.start_server(serve, "127.0.0.1", int(sys.argv[1]))
    await server.serve_forever()

asyncio.run(main())
