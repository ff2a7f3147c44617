"""Prints the signature that AWS's own library gives each request on standard input.

A line is JSON: `start`, `headers`, and the `secret` that it was signed with.
"""

import json
import re
import sys

from botocore.auth import S3SigV4Auth, SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

AUTHORIZATION = re.compile(r"Credential=(\w+)/\d+/([\w-]+)/(\w+)/.*SignedHeaders=([^,]+)")


def signature(start: str, headers: dict[str, str], secret: str) -> str:
    key, region, service, names = AUTHORIZATION.findall(headers["authorization"])[0]
    method, target = start.split(" ")
    signed = {name: headers[name] for name in names.split(";")}
    request = AWSRequest(method, f"http://{headers['host']}{target}", signed)
    request.context["timestamp"] = headers["x-amz-date"]
    kind = S3SigV4Auth if service == "s3" else SigV4Auth
    signer = kind(Credentials(key, secret), service, region)
    text = signer.string_to_sign(request, signer.canonical_request(request))
    return signer.signature(text, request)


for line in sys.stdin:
    print(signature(**json.loads(line)))
