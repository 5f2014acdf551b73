"""A real nginx, from the configuration that Plenum ships."""

import os

from rig import ROOT, Process, run

# What the file's own comment says to change.
AT_THE_ROOT = {"location /qa/": "location /", "proxy_set_header X-Forwarded-Prefix /qa;": ""}


def start_nginx(folder, port, gateways, edits=None):
    """The example as it stands, but for its addresses, its certificate and any `edits`."""
    key_pair = ["-newkey", "rsa:2048", "-nodes", "-keyout", "privkey.pem", "-out", "fullchain.pem"]
    leaf = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]
    run("openssl", "req", "-x509", *key_pair, "-subj", "/CN=test", *leaf, cwd=folder)
    site = (ROOT / "deploy/nginx.conf").read_text()
    places = {"listen 443": f"listen 127.0.0.1:{port}", "/etc/plenum/tls": str(folder)}
    places |= {"127.0.0.1:8081": gateways[0], "127.0.0.1:8082": gateways[1]}
    for default, actual in (places | (edits or {})).items():
        assert default in site
        site = site.replace(default, actual)
    temporary = "".join(f"{it}_temp_path {folder};" for it in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    user = "user root;" if os.geteuid() == 0 else ""
    main = f"{user} daemon off; pid {folder}/pid; events {{}} http {{ access_log off; {temporary}\n{site} }}"
    (folder / "nginx.conf").write_text(main)
    return Process("nginx", "-e", "stderr", "-c", folder / "nginx.conf")
