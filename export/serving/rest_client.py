"""Translates its arguments through Serving's REST port. It needs only Python.

python rest_client.py http://localhost:8501/v1/models/translator "A dog runs."
"""

import json
import sys
import urllib.error
import urllib.request


def translate(url: str, texts: list[str], timeout: float = 60) -> list[str]:
    body = json.dumps({"instances": texts}).encode()
    request = urllib.request.Request(f"{url}:predict", body, {"Content-Type": "application/json"})
    with urllib.request.urlopen(request, timeout=timeout) as response:
        rows = json.load(response)["predictions"]
    for row in rows:
        if row["error"]:
            raise ValueError(row["error"])
    return [row["translation"] for row in rows]


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    try:
        print(*translate(sys.argv[1], sys.argv[2:]), sep="\n")
    except urllib.error.HTTPError as error:
        sys.exit(f"error: {' '.join(error.read().decode(errors='replace').split())}")
    except (OSError, ValueError) as error:
        sys.exit(f"error: {error}")
