"""nginx on a free loopback port, set up as the operations page says."""

import subprocess
from contextlib import contextmanager

import httpx

from tests.pages import snippets
from tests.parts import program
from tests.servers import free_port, wait_until

_CONFIG = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
  access_log off;
  client_body_temp_path body; proxy_temp_path proxy;
  fastcgi_temp_path unused; uwsgi_temp_path unused; scgi_temp_path unused;
  server {{ listen 127.0.0.1:{port}; proxy_read_timeout {timeout}s; {location} }}
}}
"""


@contextmanager
def nginx(folder, upstream, timeout=60):
    """Yield a client that sends the key "k"."""
    port = free_port()
    location = snippets("docs/operations.md", "nginx").replace("http://127.0.0.1:8000", upstream)
    (folder / "nginx.conf").write_text(_CONFIG.format(port=port, timeout=timeout, location=location))
    with subprocess.Popen([program("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            wait_until((folder / "nginx.pid").exists)
            headers = {"Authorization": "Bearer k"}
            with httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=60) as http:
                yield http
        finally:
            process.terminate()
