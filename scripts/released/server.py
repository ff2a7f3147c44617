"""An HTTP backend, S3 and DynamoDB in one mock, which the program reaches as its proxy.

tests/released/server.rs answers in the same way, and says why it is a proxy.
"""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

# A status and a body.
Reply = tuple[int, str]


class Server(ThreadingHTTPServer):
    def __init__(self, objects: dict[str, str]) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.objects = objects
        self.refuses_to_unlock = False
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def http_backend(self, method: str, name: str, body: str) -> Reply:
        lock = name + ".lock"
        if method == "GET":
            return (200, self.objects[name]) if name in self.objects else (404, "")
        if method == "POST":
            self.objects[name] = body
        elif method == "LOCK":
            if lock in self.objects:
                return 423, self.objects[lock]
            self.objects[lock] = body
        elif self.refuses_to_unlock:
            return 403, ""
        else:
            del self.objects[lock]
        return 200, ""

    def s3(self, method: str, name: str, query: dict[str, list[str]], body: str) -> Reply:
        if "list-type" in query:
            prefix = name + query.get("prefix", [""])[0]
            listing = "".join(
                f"<Contents><Key>{key[len(name):]}</Key><Size>{len(text)}</Size></Contents>"
                for key, text in sorted(self.objects.items())
                if key.startswith(prefix)
            )
            return 200, f"<ListBucketResult>{listing}</ListBucketResult>"
        if method in ("GET", "HEAD"):
            return (200, self.objects[name]) if name in self.objects else (404, "")
        if method == "PUT":
            self.objects[name] = body
        elif self.refuses_to_unlock:
            return 403, ""
        else:
            del self.objects[name]
        return 200, ""

    def dynamodb(self, operation: str, call: dict[str, Any]) -> Reply:
        item = call.get("Item") or call["Key"]
        name = f"dynamodb.test/{call['TableName']}/{item['LockID']['S']}"
        if operation == "GetItem" and name in self.objects:
            return 200, f'{{"Item":{self.objects[name]}}}'
        if operation == "PutItem":
            self.objects[name] = json.dumps(item, separators=(",", ":"))
        if operation == "DeleteItem":
            if self.refuses_to_unlock and not name.endswith("-md5"):
                return 403, "{}"
            self.objects.pop(name, None)
        return 200, "{}"


class Handler(BaseHTTPRequestHandler):
    server: Server

    def answer(self) -> None:
        url = urlsplit(self.path)
        name = url.netloc + unquote(url.path)
        body = self.rfile.read(int(self.headers.get("content-length", 0))).decode()
        if url.netloc == "http.test":
            status, text = self.server.http_backend(self.command, name, body)
        elif url.netloc == "s3.test":
            status, text = self.server.s3(self.command, name, parse_qs(url.query), body)
        else:
            operation = self.headers["x-amz-target"].split(".")[1]
            status, text = self.server.dynamodb(operation, json.loads(body))
        self.send_response(status)
        self.send_header("etag", f'"{hashlib.sha256(text.encode()).hexdigest()}"')
        self.send_header("content-length", str(len(text.encode())))
        self.send_header("connection", "close")
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(text.encode())

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = do_LOCK = do_UNLOCK = answer

    def log_message(self, *_: object) -> None:
        pass
