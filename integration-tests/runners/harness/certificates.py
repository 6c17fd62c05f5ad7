"""A certificate for loopback, from an authority that only the tests trust."""

import subprocess
from pathlib import Path


class Certificates:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        # MinIO looks for these two names.
        self.chain, self.key = folder / "public.crt", folder / "private.key"
        self.folder, self.authority = folder, folder / "authority.pem"
        new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
        for command in [
            f"{new} -subj /CN=authority -keyout authority.key -out authority.pem",
            f"{new} -subj /CN=loopback -keyout private.key -out public.crt -CA authority.pem"
            " -CAkey authority.key -addext subjectAltName=IP:127.0.0.1"
            " -addext basicConstraints=CA:FALSE",
            "keytool -importcert -noprompt -file authority.pem -keystore trusted.p12"
            " -storepass dummy-password",
        ]:
            subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)

    @property
    def java_options(self) -> str:
        prefix = "-Djavax.net.ssl.trustStore"
        return f"{prefix}={self.folder}/trusted.p12 {prefix}Password=dummy-password"
