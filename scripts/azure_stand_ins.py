"""What the azurerm backend needs around Azurite, and the azurerm provider to import a resource.

Port 8443 stands in for a cloud's metadata host, its sign-in and its management API. Port 8444 is
a proxy that ends TLS for the one storage account, and passes its requests to Azurite.

Usage: azure_stand_ins.py CERTIFICATE KEY
"""

import base64
import http.server
import json
import select
import socket
import ssl
import sys
import threading
import urllib.parse

HERE = "https://127.0.0.1:8443"
ENDPOINTS = {
    "name": "test",
    "authentication": {
        "loginEndpoint": HERE,
        "audiences": [HERE],
        "tenant": "common",
        "identityProvider": "AAD",
    },
    "resourceManager": HERE,
    "microsoftGraphResourceId": HERE,
    "suffixes": {"storage": "azurite.test", "keyVaultDns": "vault.test"},
}
LIST_KEYS = (
    "/subscriptions/sub/resourceGroups/group"
    "/providers/Microsoft.Storage/storageAccounts/acct/listKeys"
)
TOKEN = "hunter2-management-token"
# The provider reads who it is from its token, and checks no signature.
CLAIMS = base64.urlsafe_b64encode(b'{"oid":"object","tid":"tenant","appid":"provider"}')
PROVIDER_TOKEN = f"hunter2.{CLAIMS.decode().rstrip('=')}.unsigned"
RULES = "/providers/Microsoft.Sql/servers/server1/firewallRules/"
RULE = {"startIpAddress": "10.0.0.1", "endIpAddress": "10.0.0.1"}

TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
TLS.load_cert_chain(sys.argv[1], sys.argv[2])


class Cloud(http.server.BaseHTTPRequestHandler):
    def answer(self, status: int, body: object) -> None:
        text = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)

    def do_GET(self) -> None:
        path = urllib.parse.unquote(urllib.parse.urlsplit(self.path).path)
        if path == "/metadata/endpoints":
            self.answer(200, ENDPOINTS)
        elif RULES in path:
            self.answer(200, {"id": path, "name": path.rpartition("/")[2], "properties": RULE})
        else:
            self.answer(400, {"error": {"code": "Unknown", "message": f"asked for {path}."}})

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        form = dict(urllib.parse.parse_qsl(body))
        proof = form.get("client_secret") or form.get("client_assertion")
        asked = (self.path, form.get("client_id"), proof, form.get("scope"))
        if asked == ("/tenant/oauth2/v2.0/token", "app", "hunter2-proof", f"{HERE}/.default"):
            self.answer(200, {"access_token": TOKEN, "expires_in": 3600})
        elif asked[:3] == ("/tenant/oauth2/v2.0/token", "provider", "hunter2-proof"):
            self.answer(200, {"access_token": PROVIDER_TOKEN, "expires_in": 3600})
        elif self.path.startswith(LIST_KEYS) and self.headers["Authorization"] == f"Bearer {TOKEN}":
            self.answer(200, {"keys": [{"value": base64.b64encode(b"hunter2-azure-key").decode()}]})
        else:
            self.answer(401, {"error": "invalid_client", "error_description": body})


class Proxy(http.server.BaseHTTPRequestHandler):
    def do_CONNECT(self) -> None:
        if self.path != "acct.blob.azurite.test:443":
            self.send_error(403)
            return
        self.send_response(200)
        self.end_headers()
        with (
            TLS.wrap_socket(self.connection, server_side=True) as client,
            socket.create_connection(("127.0.0.1", 10000)) as azurite,
        ):
            while True:
                for source in select.select([client, azurite], [], [])[0]:
                    if not (data := source.recv(1 << 16)):
                        return
                    (azurite if source is client else client).sendall(data)


cloud = http.server.ThreadingHTTPServer(("127.0.0.1", 8443), Cloud)
cloud.socket = TLS.wrap_socket(cloud.socket, server_side=True)
threading.Thread(target=cloud.serve_forever, daemon=True).start()
http.server.ThreadingHTTPServer(("127.0.0.1", 8444), Proxy).serve_forever()
